package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/record"
)

// finding is something that the user must know before a run is resumed.
type finding struct {
	Pos   diag.Pos
	Text  string
	Hosts []string
	// IsUnsafe is set if the hosts may not end as after an unbroken run.
	IsUnsafe bool
}

func unsafe(pos diag.Pos, format string, args ...any) finding {
	return finding{Pos: pos, Text: fmt.Sprintf(format, args...), IsUnsafe: true}
}

func (r *review) note(f finding, host string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(f, host)
}

// add joins the hosts that have the same finding. It needs the lock while the walk goes on.
func (r *review) add(f finding, host string) {
	i := slices.IndexFunc(r.findings, func(other *finding) bool { return other.Pos == f.Pos && other.Text == f.Text })
	if i < 0 {
		i, r.findings = len(r.findings), append(r.findings, &f)
	}
	if host != "" {
		r.findings[i].Hosts = append(r.findings[i].Hosts, host)
	}
}

// Object tells a review of a reason of the language's own not to go on.
func (j *Journal) Object(pos diag.Pos, text, host string) {
	if j.IsReview() {
		j.review.note(unsafe(pos, "%s", text), host)
	}
}

// compare finds out whether finished work would be the same if it were done now.
func (j *Journal) compare(ctx context.Context, step *Step, old *record.PastWork) {
	if j.ExpectsReturns() {
		return
	}
	differing, files := differences(step.Inputs, old.Inputs), old.Files
	if old.Files != "" && step.Preview != nil {
		if preview := Capture(ctx, step.Preview); preview.Request != nil && len(preview.Request.Files) > 0 {
			files = filesDigest(preview.Request)
		} else if j.IsReview() {
			text := fmt.Sprintf("the file that '%s' sent cannot be made again, so an edit to it would not be noticed", old.Name)
			j.review.note(finding{Pos: step.Pos, Text: text}, step.Host)
		}
	}
	if differing == nil && files != old.Files {
		differing = []string{"the file that it sends"}
	}
	if differing == nil {
		return
	}
	text := fmt.Sprintf("'%s' had finished, and now differs in: %s", old.Name, strings.Join(differing, ", "))
	if j.IsReview() {
		j.review.noteEdit(step, old, text)
		return
	}
	amended := step.work()
	amended.Files = files
	j.recorder.Amend(amended)
	if !j.past.announced[old] {
		j.recorder.Warn(text + ". That follows from what the resumed hosts have done since. It is not run again.")
	}
}

func (r *review) noteEdit(step *Step, old *record.PastWork, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.past.announced[old] = true
	r.excused[step.Host] = append(r.excused[step.Host], old)
	r.edits = append(r.edits, edit{step, text})
}

// edit is finished work that would now be different.
type edit struct {
	step *Step
	text string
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

// conclude returns the findings, once the walk is over and the places that are to be done again have been forgotten.
func (r *review) conclude() []*finding {
	if gap := r.past.Gap; gap != "" {
		r.add(unsafe(diag.Pos{}, "the record is incomplete: %s. Tasks that it lacks may have run, and would run again", gap), "")
	}
	for _, e := range r.edits {
		if r.past.Work(e.step.Try) == nil {
			continue
		} else if r.failingTasks[e.step.Task] {
			r.add(finding{Pos: e.step.Pos, Text: e.text + "; it runs again only where it failed"}, e.step.Host)
		} else {
			r.add(unsafe(e.step.Pos, "%s", e.text), e.step.Host)
		}
	}
	r.findUnreached()
	for host, cleanups := range r.past.Cleanups {
		for _, old := range cleanups {
			const text = "'%s' ran after the failure: it may have undone what the failed task needs, and runs again if it is reached"
			r.add(unsafe(old.Pos, text, old.Name), host)
		}
	}
	for _, f := range r.findings {
		f.Hosts = slices.Compact(slices.Sorted(slices.Values(f.Hosts)))
	}
	slices.SortStableFunc(r.findings, func(a, b *finding) int {
		return cmp.Or(strings.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line)
	})
	return r.findings
}

// findUnreached reports each host's first finished work that the walk did not come to.
func (r *review) findUnreached() {
	told := map[string]bool{}
	for _, old := range r.past.AllWork() {
		// A host that has left the inventory is owed nothing, but the others may count on what it did for them.
		hasLeft := !r.seen[old.Host] && !old.IsShared
		if old.Result == nil || r.steps[old] != nil || told[old.Host] || hasLeft {
			continue
		}
		switch next := r.newWork[old.Host]; {
		case r.failingTasks[old.Task] && (next == nil || next.Task == old.Task):
			continue
		case r.failingTasks[old.Task]:
			r.add(unsafe(next.Pos, "'%s' had finished and is gone; if '%s' is its new form, it would run again", old.Name, next.Name), old.Host)
		case next == nil:
			r.add(unsafe(diag.Pos{File: old.Pos.File}, "'%s' had finished, and is no longer reached", old.Name), old.Host)
		default:
			const text = "'%s' is new, renamed or no longer skipped, and comes before '%s', which had finished"
			r.add(unsafe(next.Pos, text, next.Name, old.Name), old.Host)
		}
		told[old.Host] = true
	}
}
