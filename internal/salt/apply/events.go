package apply

import (
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	runrecord "github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// This file describes the results of states for the run's record.

func (r *run) show(at runrecord.Place, rec *record) {
	if r.journal == nil {
		return
	}
	c := rec.chunk
	e := runrecord.Event{
		Kind: runrecord.TaskEnded, Time: rec.started, Host: at.Host, Task: at.Task, Name: label(c), Group: c.SLS,
		Module: c.State + "." + c.Function, Source: c.Pos.String(), Status: runrecord.OK, IsReplayed: rec.isReplayed,
	}
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	switch {
	case rec.Outcome == salt.Failed:
		e.Status = runrecord.Failed
	case rec.hasChanges() || rec.Outcome == salt.Pending:
		e.Status = runrecord.Changed
	case rec.isExcused || rec.isUntriggered:
		e.Status = runrecord.Skipped
	}
	if e.Status != runrecord.OK {
		e.Details = details(rec)
	}
	if r.printsInFull != nil && !r.printsInFull(rec.Outcome == salt.Failed) {
		e.Withhold()
	}
	r.journal.Pass(at.Host, at, c.Pos, label(c), c.ID)
	r.journal.Show(e, rec.took)
}

func details(rec *record) runrecord.Details {
	d, rest := runrecord.Details{Message: rec.Comment}, rec.Changes.Copy()
	for key, field := range map[string]*string{"diff": &d.Diff, "stdout": &d.Stdout, "stderr": &d.Stderr} {
		if text, isText := rest.Get(key).(string); isText {
			*field = text
			rest.Delete(key)
		}
	}
	if rec.chunk.State == "cmd" {
		d.Command = value.Str(rec.chunk.Name)
	} else if rest.Len() > 0 {
		d.Message = strings.TrimSpace(d.Message + "\n" + pyjson.Show(rest, 2))
	}
	return d
}
