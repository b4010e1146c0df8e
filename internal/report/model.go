package report

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/record"
)

// maxOutput bounds the texts of results that neither failed nor have a diff, so that the page still opens.
const maxOutput = 32 << 20

// model is a run as the page's script reads it. Times are in milliseconds of running, without the
// pauses before resumptions.
type model struct {
	ID       string          `json:"id"`
	Title    string          `json:"title"`
	Folder   string          `json:"folder"`
	Started  string          `json:"started"`
	Status   record.Status   `json:"status"`
	Notes    []string        `json:"notes"`
	Resumes  []int64         `json:"resumes"`
	Length   int64           `json:"length"`
	Statuses []record.Status `json:"statuses"`
	Hosts    []string        `json:"hosts"`
	Tasks    []task          `json:"tasks"`
	// Cells has six numbers for each result: host, task, status, start, length and details.
	Cells []int64 `json:"cells"`
	// Details are shared by the results that have the same. The first is empty.
	Details []json.RawMessage `json:"details"`
}

type task struct {
	Name   string `json:"name"`
	Group  string `json:"group"`
	Source string `json:"source"`
}

// part is the texts of a result, or of one of its items.
type part struct {
	record.Details
	Status record.Status `json:"status,omitempty"`
}

func newModel(run *record.History) *model {
	m := &model{
		ID: run.ID, Title: diag.Printable(run.Title), Folder: diag.Printable(run.Dir), Started: run.Time.Local().Format("2006-01-02 15:04:05 MST"),
		Status: run.Status, Statuses: record.TaskStatuses(), Details: []json.RawMessage{[]byte("[]")},
		Notes: []string{}, Resumes: []int64{}, Hosts: []string{}, Tasks: []task{}, Cells: []int64{},
	}
	if run.Gap != "" {
		m.Notes = append(m.Notes, "The record is incomplete: "+run.Gap+".")
	}
	clock := m.clock(run)
	hosts, tasks, details := map[string]int{}, map[string]int{}, map[string]int{"[]": 0}
	room := maxOutput
	for _, r := range run.Results {
		host := intern(hosts, r.Host, func() { m.Hosts = append(m.Hosts, diag.Printable(r.Host)) })
		taskIndex := intern(tasks, r.Task, func() {
			source := strings.TrimPrefix(r.Source, run.Dir+string(filepath.Separator))
			m.Tasks = append(m.Tasks, task{diag.Printable(r.Name), diag.Printable(r.Group), diag.Printable(source)})
		})
		encoded, isVital := encodeParts(r)
		if _, isKnown := details[encoded]; !isKnown && !isVital {
			if room -= len(encoded); room < 0 {
				encoded = "[]"
			}
		}
		detail := intern(details, encoded, func() { m.Details = append(m.Details, []byte(encoded)) })
		status := int64(slices.Index(m.Statuses, r.Status))
		m.Cells = append(m.Cells, host, taskIndex, status, clock(r.Time), r.Elapsed().Milliseconds(), detail)
	}
	if room < 0 {
		m.Notes = append(m.Notes, "The output of some successful tasks is left out, to keep this page small. 'slipway runs show --host' has it.")
	}
	return m
}

// intern numbers the keys in the order in which they come, and calls add for a new one.
func intern(known map[string]int, key string, add func()) int64 {
	if _, found := known[key]; !found {
		known[key] = len(known)
		add()
	}
	return int64(known[key])
}

// clock sets Resumes and Length, and returns the function that places a moment on the timeline.
func (m *model) clock(run *record.History) func(time.Time) int64 {
	sitting := func(at time.Time) int {
		next, _ := slices.BinarySearchFunc(run.Starts, at, func(s record.Start, at time.Time) int { return s.Time.Compare(at.Add(1)) })
		return max(0, next-1)
	}
	lengths := make([]time.Duration, len(run.Starts))
	for _, r := range run.Results {
		i := sitting(r.Time)
		lengths[i] = max(lengths[i], r.Time.Add(r.Elapsed()).Sub(run.Starts[i].Time))
	}
	offsets := []int64{0}
	for _, length := range lengths {
		m.Length += length.Milliseconds()
		offsets = append(offsets, m.Length)
	}
	m.Resumes = offsets[1:len(lengths)]
	return func(at time.Time) int64 {
		i := sitting(at)
		return offsets[i] + max(0, at.Sub(run.Starts[i].Time).Milliseconds())
	}
}

func encodeParts(r *record.Result) (encoded string, isVital bool) {
	parts := []part{}
	add := func(d record.Details, status record.Status) {
		for _, text := range []*string{&d.Item, &d.Message, &d.Command, &d.Stdout, &d.Stderr, &d.Diff} {
			*text = diag.Printable(*text)
		}
		if isVital = isVital || d.Diff != ""; d != (record.Details{}) {
			parts = append(parts, part{d, status})
		}
	}
	add(r.Details, "")
	for _, item := range r.Items {
		add(item.Details, item.Status)
	}
	data, _ := json.Marshal(parts) // they are only strings
	return string(data), isVital || (r.Status != record.OK && r.Status != record.Changed && r.Status != record.Skipped)
}
