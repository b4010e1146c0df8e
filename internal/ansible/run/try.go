package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// try is what one call of a module has left behind.
type try struct {
	data    *value.Dict
	effects control.Effects
	mistake error
	// isFinal is set if the module gave no result, and so nothing to judge or to retry.
	isFinal bool
	// unworkable is set if the task's own text could not be worked out, as opposed to its module failing.
	unworkable   bool
	hasConnected bool
	// claimedChange is what the module said, before changed_when.
	claimedChange bool
}

// stored returns the try as the record keeps it. Only an action that just computes has other effects than these.
func (t *try) stored() *value.Dict {
	stored := value.DictOf("data", t.data)
	for name, isSet := range map[string]bool{
		"ended": t.isFinal, "unworkable": t.unworkable, "quiet": t.effects.Quiet, "aborted": t.effects.Aborted, "connected": t.hasConnected,
		"loud": t.effects.Loud, "no_log": t.effects.NoLog,
	} {
		if isSet {
			stored.Set(name, true)
		}
	}
	return stored
}

func restoreTry(stored *value.Dict) try {
	return try{
		data: stored.GetDict("data"), effects: control.Effects{
			Quiet: stored.Has("quiet"), Aborted: stored.Has("aborted"), Loud: stored.Has("loud"), NoLog: stored.Has("no_log"),
		},
		isFinal: stored.Has("ended"), unworkable: stored.Has("unworkable"), hasConnected: stored.Has("connected"),
	}
}

// perform runs the module, within a time limit unless that is 0.
func (c *call) perform(ctx context.Context, seconds float64) try {
	if seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second)))
		defer cancel()
	}
	defer c.scope.During(ctx)()
	data, err := c.invoke(ctx)
	if ctx.Err() == nil {
		return c.tryOf(data, err)
	}
	message := fmt.Sprintf("The %s action failed to execute in the expected time frame (%d) and was terminated",
		value.Str(c.x.task.Action), int(seconds))
	if c.x.follows(rules.ErrorOrigins) {
		message = fmt.Sprintf(taskFailed+"Timed out after %d second(s).", int(seconds))
	}
	data = value.DictOf("failed", true, "timedout", value.DictOf("frame", nil, "period", int(seconds)), "msg", message)
	if c.x.follows(rules.FailuresAreExceptions) {
		data.Update(value.DictOf("changed", false, "exception", noTraceback))
	}
	return try{data: data, isFinal: true, hasConnected: c.hasConnected}
}

func (c *call) invoke(ctx context.Context) (*value.Dict, error) {
	m := c.module
	if err := m.CheckNames(c.args); err != nil {
		return nil, diag.At(c.x.task.ArgPos(diag.Locate(err).Token), err)
	}
	if c.x.Journal.Plan() != nil {
		if result, err := c.standIn(ctx); result != nil || err != nil {
			return result, err
		}
	}
	switch {
	case m.PluginName != "":
		return c.runActionPlugin(ctx)
	case m.File != "":
		return c.runExternal(ctx, m, c.args)
	case m.Run == nil:
		return c.Call(ctx, &wire.Request{Op: m.Name, Args: c.args})
	case c.keywords.Number("async", 0) > 0 && !m.Async:
		return nil, fmt.Errorf("This action (%s) does not support async.", value.Str(c.x.task.Action))
	}
	return m.Run(ctx, c)
}

// tryOf makes a try of what the module returned.
func (c *call) tryOf(data *value.Dict, err error) try {
	t := try{data: cmp.Or(data, &value.Dict{}), effects: c.effects, hasConnected: c.hasConnected}
	if err == nil {
		return t
	}
	failure := value.DictOf("failed", true, "msg", err.Error())
	t.mistake = diag.At(c.x.task.Pos, err)
	_, isUnusable := errors.AsType[*connectionError](err)
	switch {
	case remote.IsUnreachable(err):
		t.data, t.mistake, t.isFinal = value.DictOf("unreachable", true, "msg", err.Error(), "changed", false), err, true
	case data == nil && c.x.follows(rules.FailuresAreExceptions) && (templar.IsMistake(err) || isUnusable):
		t.data = value.DictOf("failed", true, "msg", taskFailed+err.Error(), "changed", false, "exception", noTraceback)
		t.unworkable, t.isFinal = true, true
	case errors.Is(err, fs.ErrNotExist) && data == nil && c.x.follows(rules.FailuresAreExceptions):
		failure.Update(value.DictOf("changed", false, "exception", noTraceback))
		t.data, t.isFinal = failure, true
	case isUnusable:
		t.data, t.unworkable, t.isFinal = failure, true, true
	default:
		t.data, t.unworkable = vars.Merger(false).Merge(data, failure), t.effects.Aborted && jinja.IsUndefined(err)
	}
	return t
}
