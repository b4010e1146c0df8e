package run

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/value"
)

// inclusion is one file or role, with one set of loop variables, and the hosts that asked for it.
type inclusion struct {
	name  string
	item  *attempt
	hosts []*host
	steps []playbook.Step
}

// include runs what the hosts' include tasks named. Hosts that named the same go through it together.
func (b *batch) include(ctx context.Context, d *dispatch, executions []*execution) {
	inclusions := b.inclusions(d.task, executions)
	culprits := map[*host]event.Status{}
	for _, in := range inclusions {
		loaded, err := b.Loader.Include(d.task, in.item.args, in.item.loopVars)
		if err != nil {
			for _, h := range in.hosts {
				culprits[h] = event.Failed
			}
			b.includeFailed(d, in, err)
			continue
		}
		if len(loaded.Roles) > 0 {
			b.playVars = b.playVars.WithRoles(loaded.Roles)
		}
		b.identifyIncluded(d.task, in, loaded)
		b.handlers.groups, in.steps = append(b.handlers.groups, loaded.Handlers...), loaded.Steps
		included := event.Included{Task: d.started, Vars: in.item.loopVars, Name: in.name, IsItem: d.task.Loop != nil, ItemLabel: in.item.label}
		if in.item.noLog {
			included.ItemLabel, included.Vars = censoredLabel, nil
		}
		for _, h := range in.hosts {
			included.Hosts = append(included.Hosts, h.name)
			b.tally(h.name).OK++
		}
		b.emit(included)
	}
	if len(culprits) > 0 {
		b.afterFailures(d, culprits)
	}
	hostsDiffer := slices.ContainsFunc(inclusions, func(in *inclusion) bool { return !slices.Equal(in.hosts, inclusions[0].hosts) })
	for i, in := range inclusions {
		b.steps(followedBy(ctx, remainder{inclusions: inclusions[i+1:], isUncertain: hostsDiffer}), asBlock(in.steps), in.hosts)
	}
}

func (b *batch) inclusions(task *playbook.Task, executions []*execution) (inclusions []*inclusion) {
	byKey := map[string]*inclusion{}
	for _, x := range executions {
		if x.result.Status != event.OK && !x.result.Ignored {
			continue
		}
		repeats := map[string]int{}
		for _, item := range x.items {
			if item.status() != event.OK {
				continue
			}
			name := b.Loader.IncludeName(task, item.args)
			key := name + value.Repr(item.args)
			for _, v := range item.loopVars.All() {
				_, untrusted := v.(templar.Untrusted)
				key += strconv.FormatBool(untrusted) + value.Repr(templar.Unwrap(v))
			}
			repeats[key]++
			key += "#" + strconv.Itoa(repeats[key])
			if byKey[key] == nil {
				byKey[key] = &inclusion{name: name, item: item}
				inclusions = append(inclusions, byKey[key])
			}
			byKey[key].hosts = append(byKey[key].hosts, x.host)
		}
	}
	return inclusions
}

// includeFailed fails the hosts if the file is missing. Any other mistake in it stops the run.
func (b *batch) includeFailed(d *dispatch, in *inclusion, err error) {
	isMissing := errors.Is(err, fs.ErrNotExist) || (errors.Is(err, playbook.ErrNoRoleFile) && b.follows(rules.RescuableRoles))
	if isRescuable, isGiven := module.ToBool(in.item.args.Get("rescuable")); !isMissing || (isGiven && !isRescuable) {
		b.stop(LoadError{err})
		return
	}
	data := value.DictOf("failed", true, "changed", false, "reason", err.Error())
	if file := playbook.FileNameIn(in.item.args); file != nil {
		data.Set("include", file)
	}
	if in.item.noLog {
		data, err = value.DictOf("censored", censoredNotice), nil
	}
	for _, h := range in.hosts {
		b.emit(&event.Result{
			Task: d.started, Host: h.name, Status: event.Failed, Data: data, NoLog: in.item.noLog, Mistake: err,
			Visit: h.place.Task, Started: time.Now(), IsRescued: h.rescuers > 0,
		})
		h.failInclude()
		b.tally(h.name).Failed++ // even if it is rescued
	}
}

// LoadError is a mistake in a file that was included while the play ran.
type LoadError struct{ error }

func (e LoadError) Unwrap() error { return e.error }
