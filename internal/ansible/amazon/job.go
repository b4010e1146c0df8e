package amazon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// settleTime bounds the wait for a change to become visible; lagTime, for one that may never have been made.
const settleTime, lagTime = 5 * time.Minute, 5 * time.Second

// job is one run of a module. Its first error sticks: nothing is sent after it, and every answer
// is empty, so a module reads as a plain list of steps.
type job struct {
	ctx    context.Context
	client *aws.Client
	args   *value.Dict
	check  bool
	dir    string
	warn   func(string)

	changed bool
	diffs   []value.Value
	err     error
}

func (j *job) has(name string) bool        { return j.args.Has(name) }
func (j *job) arg(name string) value.Value { return j.args.Get(name) }
func (j *job) text(name string) string     { return j.args.GetString(name) }
func (j *job) flag(name string) bool       { return value.Truthy(j.args.Get(name)) }
func (j *job) texts(name string) []string  { return textsIn(j.args, name) }
func (j *job) absent() bool                { return j.text("state") == "absent" }

// nonEmpty returns an option, or nil if it is empty.
func (j *job) nonEmpty(name string) value.Value { return orNone(j.args.Get(name)) }

func (j *job) timeout() time.Duration {
	return time.Duration(min(integer(j.args, "wait_timeout"), 1<<31)) * time.Second
}

// failure is an error that a job has recorded, and that can still be given details.
type failure struct{ err *diag.Error }

func (j *job) fail(format string, args ...any) failure {
	err := diag.Errorf(diag.Pos{}, format, args...)
	j.note(err)
	return failure{err}
}

// at names the word of the task that the error points to.
func (f failure) at(token string) failure { return failure{f.err.WithToken(token)} }

func (f failure) hint(format string, args ...any) { f.err.Hint = fmt.Sprintf(format, args...) }

func (j *job) note(err error) {
	if j.err == nil {
		j.err = err
	}
}

// call runs an action with pairs of names and values, unless it is a change in check mode.
func (j *job) call(action string, pairs ...any) *value.Dict {
	return j.send(action, value.DictOf(pairs...))
}

func (j *job) send(action string, input *value.Dict) *value.Dict {
	if j.err != nil {
		return nil
	}
	isChange := !aws.IsRead(action)
	var output *value.Dict
	if !isChange || !j.check {
		output, j.err = j.client.Call(j.ctx, action, input)
	}
	j.changed = j.changed || (isChange && j.err == nil)
	return output
}

// list returns one of the lists in an action's answer.
func (j *job) list(action, key string, pairs ...any) []*value.Dict {
	return aws.Items(j.call(action, pairs...), key)
}

// find is list for an action that fails if there is nothing of the given name or ID.
func (j *job) find(action, key string, pairs ...any) []*value.Dict {
	if j.err != nil {
		return nil
	}
	found := j.list(action, key, pairs...)
	if aws.IsNotFound(j.err) {
		j.err = nil
	}
	return found
}

// tryAwait reports whether done came true in time. In check mode nothing will, so it does not ask.
func (j *job) tryAwait(limit time.Duration, done func() bool) bool {
	if j.check || j.err != nil {
		return true
	}
	err := aws.Await(j.ctx, limit, func() (bool, error) { finished := done(); return finished, j.err })
	if errors.Is(err, aws.ErrTimeout) {
		return false
	}
	j.note(err)
	return true
}

// settle waits until AWS shows what it has been told.
func (j *job) settle(what string, done func() bool) {
	if !j.tryAwait(settleTime, done) {
		j.fail("AWS accepted the change, but does not show %s after %s", what, settleTime).hint("run the task again")
	}
}

// showDiff records a change for --diff. A side that does not exist is nil.
func (j *job) showDiff(name string, before, after *value.Dict) {
	if !value.Equal(before.Copy(), after.Copy()) {
		j.diffs = append(j.diffs, value.DictOf("before_header", name, "after_header", name, "before", diffSide(before), "after", diffSide(after)))
	}
}

func diffSide(d *value.Dict) value.Value {
	if d == nil {
		return ""
	}
	return d
}
