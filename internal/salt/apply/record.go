package apply

import (
	"time"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// record is what became of a state.
type record struct {
	salt.Result
	chunk *salt.Chunk
	// number is its place in the run.
	number  int
	started time.Time
	took    time.Duration
	// isExcused is set by onlyif, unless and creates; isUntriggered by onchanges and onfail.
	isExcused, isUntriggered bool
	// isReplayed is set if it comes from the run's record.
	isReplayed bool
	// finished is set for a state that runs in parallel. Nothing else may be read until it is closed.
	finished chan struct{}
}

func (r *record) wait() *record {
	if r != nil && r.finished != nil {
		<-r.finished
	}
	return r
}

func (r *record) hasChanges() bool { return r.Changes.Len() > 0 }

func outcomeValue(outcome salt.Outcome) value.Value {
	if outcome == salt.Pending {
		return nil
	}
	return outcome == salt.Succeeded
}

func (r *record) data() *value.Dict {
	data := value.DictOf("name", r.chunk.Name, "changes", r.Changes.Copy(), "result", outcomeValue(r.Outcome), "comment", r.Comment)
	if len(r.Warnings) > 0 {
		data.Set("warnings", r.Warnings)
	}
	if r.isExcused {
		data.Set("skip_watch", true)
	}
	if r.isUntriggered {
		data.Set("__state_ran__", false)
	}
	if r.finished != nil {
		data.Set("__parallel__", true)
	}
	var sls value.Value // state.single has none
	if r.chunk.SLS != "" {
		sls = r.chunk.SLS
	}
	data.Update(value.DictOf("__sls__", sls, "__run_num__", r.number))
	if !r.started.IsZero() {
		data.Update(value.DictOf("start_time", r.started.Format("15:04:05.000000"), "duration", float64(r.took.Microseconds())/1000))
	}
	data.Set("__id__", r.chunk.ID)
	return data
}
