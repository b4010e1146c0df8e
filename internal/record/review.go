package record

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// Finding is something that the user must know before a run is resumed.
type Finding struct {
	Pos   diag.Pos
	Text  string
	Hosts []string
	// IsUnsafe is set if the hosts may not end as after an unbroken run.
	IsUnsafe bool
}

// review is what a walk has found out about the record. The journal's mutex guards it.
type review struct {
	// failingTasks had stopped some host. The user is expected to edit those.
	failingTasks map[string]bool
	reached      map[*pastWork]bool
	seen         map[string]bool
	// halts are each host's first work that the record knows nothing of.
	halts map[string]*Work
	// excused is each host's finished work whose place an edited task has taken.
	excused  map[string][]*pastWork
	findings []*Finding
}

func newReview(past *History) review {
	r := review{
		failingTasks: map[string]bool{}, reached: map[*pastWork]bool{}, seen: map[string]bool{},
		halts: map[string]*Work{}, excused: map[string][]*pastWork{},
	}
	for at := range past.failing {
		r.failingTasks[at.Task] = true
	}
	return r
}

func (j *Journal) note(f Finding, host string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	i := slices.IndexFunc(j.findings, func(other *Finding) bool { return other.Pos == f.Pos && other.Text == f.Text })
	if i < 0 {
		i, j.findings = len(j.findings), append(j.findings, &f)
	}
	if host != "" {
		j.findings[i].Hosts = append(j.findings[i].Hosts, host)
	}
}

// Object adds an unsafe finding of the language's own.
func (j *Journal) Object(pos diag.Pos, text, host string) {
	j.note(Finding{Pos: pos, Text: text, IsUnsafe: true}, host)
}

func (j *Journal) reach(old *pastWork) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.reached[old], j.seen[old.Host] = true, true
}

// compare finds out whether finished work would be the same if it were done now.
func (j *Journal) compare(w *Work, old *pastWork, prepare func(*Parcel)) {
	differing := differences(w.Inputs, old.Inputs)
	if w.Files = old.Files; old.Files != "" && prepare != nil {
		parcel := &Parcel{holdsBack: true}
		if prepare(parcel); parcel.digest == "" {
			j.note(Finding{Pos: w.Pos, Text: fmt.Sprintf("the file that '%s' sent cannot be made again, so an edit to it would not be noticed", old.Name)}, w.Host)
		} else if w.Files = parcel.digest; w.Files != old.Files && differing == nil {
			differing = []string{"the file that it sends"}
		}
	}
	if differing == nil {
		return
	}
	text := fmt.Sprintf("'%s' had finished, and now differs in: %s", old.Name, strings.Join(differing, ", "))
	switch {
	case !j.IsRehearsal():
		j.write(kindAmend, w, nil)
		if !j.past.announced[old] {
			j.recorder.Warn(text + ". That follows from what the resumed hosts have done since. It is not run again.")
		}
		return
	case j.failingTasks[w.Task]:
		j.note(Finding{Pos: w.Pos, Text: text + "; it runs again only where it failed"}, w.Host)
	default:
		j.Object(w.Pos, text, w.Host)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.past.announced[old], j.excused[w.Host] = true, append(j.excused[w.Host], old)
}

func differences(now, before map[string]string) (names []string) {
	if maps.Equal(now, before) {
		return nil
	}
	all := map[string]string{}
	maps.Copy(all, now)
	maps.Copy(all, before)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return now[name] == before[name] })
}

func (j *Journal) halt(w *Work, isKnown bool) {
	j.mu.Lock()
	if j.seen[w.Host] = true; !isKnown && !j.past.failing[w.whole()] && j.halts[w.Host] == nil {
		j.halts[w.Host] = w
	}
	hasMoved := slices.ContainsFunc(j.excused[w.Host], func(old *pastWork) bool { return old.Name == w.Name && maps.Equal(old.Inputs, w.Inputs) })
	j.mu.Unlock()
	if hasMoved {
		j.Object(w.Pos, fmt.Sprintf("'%s' had finished, and would run again because a task of the same name was put before it", w.Name), w.Host)
	}
}

// Findings ends a rehearsal.
func (j *Journal) Findings() []*Finding {
	if j.past.Gap != "" {
		j.Object(diag.Pos{}, "the record is incomplete: "+j.past.Gap+". Tasks that it lacks may have run, and would run again", "")
	}
	told := map[string]bool{}
	for _, old := range j.past.allWork() {
		// A host that has left the inventory is owed nothing, but the others may count on what it did for them.
		if old.result == nil || j.reached[old] || told[old.Host] || (!j.seen[old.Host] && !old.IsShared) {
			continue
		}
		switch w := j.halts[old.Host]; {
		case j.failingTasks[old.Task] && (w == nil || w.Task == old.Task):
			continue
		case j.failingTasks[old.Task]:
			j.Object(w.Pos, fmt.Sprintf("'%s' had finished and is gone; if '%s' is its new form, it would run again", old.Name, w.Name), old.Host)
		case w == nil:
			j.Object(diag.Pos{File: old.Pos.File}, fmt.Sprintf("'%s' had finished, and is no longer reached", old.Name), old.Host)
		default:
			j.Object(w.Pos, fmt.Sprintf("'%s' is new, renamed or no longer skipped, and comes before '%s', which had finished", w.Name, old.Name), old.Host)
		}
		told[old.Host] = true
	}
	for _, old := range j.past.cleanups {
		j.Object(old.Pos, fmt.Sprintf("'%s' ran after the failure: it may have undone what the failed task needs, and runs again if it is reached", old.Name), old.Host)
	}
	for _, f := range j.findings {
		f.Hosts = slices.Compact(slices.Sorted(slices.Values(f.Hosts)))
	}
	slices.SortStableFunc(j.findings, func(a, b *Finding) int {
		if a.Pos.File != b.Pos.File {
			return strings.Compare(a.Pos.File, b.Pos.File)
		}
		return a.Pos.Line - b.Pos.Line
	})
	return j.findings
}
