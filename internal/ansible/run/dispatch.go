package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// orderlyPeriod is how long a task's output waits to come in the hosts' order. After it, each
// host's output is shown as it comes, so that a slow host hides no other.
const orderlyPeriod = 500 * time.Millisecond

// dispatch is one task going out to some hosts.
type dispatch struct {
	task    *playbook.Task
	started *event.TaskStarted
	// once is run_once: the first host works, and all get its variables.
	once, fatal bool
	throttle    int
	// upcoming gives the tasks that follow, as far as that is certain. It must be called without the batch's lock.
	upcoming func() []*playbook.Task
}

func (b *batch) scope(h *host, task *playbook.Task) (*templar.Scope, error) {
	view, err := b.playVars.TaskView(h.name, task)
	if err != nil {
		return nil, err
	}
	return b.Engine.Scope(view), nil
}

// prepare reads the keywords that hold for all hosts, with the first one's variables.
func (b *batch) prepare(task *playbook.Task, first *host) (*dispatch, error) {
	scope, err := b.scope(first, task)
	if err != nil {
		return nil, err
	}
	name := task.WrittenName()
	if rendered, err := scope.Render(task.Name); err == nil && rendered != nil {
		name = value.Str(rendered)
	}
	// These two may need the loop's item, and are read again where that is known.
	lenient := keyword.Reader{Frame: task.Frame, Scope: scope}
	started := &event.TaskStarted{Task: task, Label: task.Label(name), CheckMode: lenient.Flag("check_mode", b.Check)}
	started.NoLog = lenient.Flag("no_log", b.Config.Bool("DEFAULT_NO_LOG")) || lenient.Err != nil

	k := keyword.Reader{Frame: task.Frame, Scope: scope}
	d := &dispatch{task: task, started: started, once: k.Flag("run_once", false)}
	if setting := task.Setting("any_errors_fatal"); setting != nil && !b.Config.Follows().Has(rules.FatalityIsRendered) {
		d.fatal = value.IsTemplate(setting.Value) || value.Truthy(setting.Value)
	} else {
		d.fatal = k.Truthy("any_errors_fatal", b.Config.Bool("ANY_ERRORS_FATAL"))
	}
	d.throttle, err = throttleOf(task, scope)
	return d, cmp.Or(k.Err, err, b.Slice.checkTask(task))
}

func throttleOf(task *playbook.Task, scope *templar.Scope) (int, error) {
	k := keyword.Reader{Frame: task.Frame, Scope: scope}
	text := k.Text("throttle", "0")
	cause := errors.Unwrap(k.Err)
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		cause = fmt.Errorf("invalid literal for int() with base 10: %s", value.Repr(text))
	}
	if cause != nil {
		return 0, diag.Errorf(task.Setting("throttle").Pos, "Failed to convert the throttle value to an integer: %w", cause)
	}
	return int(n), nil
}

func (b *batch) task(ctx context.Context, task *playbook.Task, hosts []*host) {
	d, err := b.prepare(task, hosts[0])
	if err != nil {
		b.stop(err)
		return
	}
	b.visit(d, hosts)
	d.upcoming = b.upcoming(ctx, hosts)
	if task.Is("meta") {
		b.meta(ctx, d, hosts)
		return
	}
	firstOnly := task.Module != nil && task.Module.OncePerBatch
	if b.plan.strategy != linear {
		b.stop(b.withoutLockstep(d, firstOnly))
	} else if d.once || firstOnly {
		hosts = b.firstOf(hosts)
		// The others fail with the first anyway. But with a template in ignore_errors, Ansible leaves them their rescue.
		ignoring := task.Setting("ignore_errors")
		d.fatal = d.fatal || !d.once || ignoring == nil || !value.IsTemplate(ignoring.Value)
	}
	if agreed, err := b.confirmed(ctx, d.started.Label); !agreed || b.fault != nil {
		b.stop(err)
		return
	}
	d.started.Hosts = len(hosts)
	b.emit(d.started)
	executions := b.execute(ctx, d, hosts)
	if b.stop(ctx.Err()); b.fault != nil {
		return
	}
	culprits := map[*host]event.Status{}
	for _, x := range executions {
		if !x.halted && !x.result.Ignored && (x.result.Status == event.Failed || x.result.Status == event.Unreachable) {
			culprits[x.host] = x.result.Status
		}
	}
	if len(culprits) > 0 {
		b.afterFailures(d, culprits)
	} else if slices.ContainsFunc(executions, func(x *execution) bool { return x.halted }) {
		b.listHosts()
	}
	if task.IsInclude() {
		b.include(ctx, d, executions)
	}
}

func (b *batch) withoutLockstep(d *dispatch, firstOnly bool) error {
	if firstOnly {
		return diag.Errorf(d.task.Pos, "The '%s' module bypasses the host loop, which is currently not supported in the %s strategy",
			d.task.Module.Name, b.plan.strategy).WithHint("move it to a play with the linear strategy")
	}
	if d.once {
		b.Warn("Using run_once with the free strategy is not currently supported. This task will still be executed for every host in the inventory list.")
	}
	if d.fatal {
		b.Warn("Using any_errors_fatal with the free strategy is not supported, as tasks are executed independently on each host")
	}
	d.once, d.fatal = false, false
	return nil
}

// execute runs the task on each host and applies the results. Hosts that work at the same time all
// see the variables as they were before the task, so the outcome does not depend on who is faster.
func (b *batch) execute(ctx context.Context, d *dispatch, hosts []*host) []*execution {
	width := min(len(hosts), b.Reach.Forks())
	if d.throttle > 0 {
		width = min(width, d.throttle)
	}
	if d.task.Module != nil && d.task.Module.InHostOrder {
		width = min(width, 1)
	}
	output := &orderedOutput{runner: b.Runner, waiting: make([][]event.Event, len(hosts)), finished: make([]bool, len(hosts))}
	executions := make([]*execution, len(hosts))
	for i, h := range hosts {
		executions[i] = &execution{Runner: b.Runner, dispatch: d, host: h, playVars: b.playVars, emit: func(e event.Event) { output.add(i, e) }}
	}
	if b.pace != nil {
		for i, turn := range b.pace.Queue(len(hosts)) {
			executions[i].turn = turn
		}
	}
	if width == 1 {
		for i, x := range executions {
			b.unlocked(d, func() { x.run(ctx) })
			executions[i] = b.debugged(ctx, x)
			b.apply(ctx, executions[i])
			output.finish(i)
		}
		return executions
	}
	defer time.AfterFunc(orderlyPeriod, output.release).Stop()
	b.unlocked(d, func() {
		var next atomic.Int64
		var workers sync.WaitGroup
		for range width {
			workers.Go(func() {
				for i := int(next.Add(1)) - 1; i < len(hosts); i = int(next.Add(1)) - 1 {
					executions[i].run(ctx)
					output.finish(i)
				}
			})
		}
		workers.Wait()
	})
	for i, x := range executions {
		executions[i] = b.debugged(ctx, x)
		b.apply(ctx, executions[i])
	}
	return executions
}

// unlocked does a host's work while the other walks go on, within forks and throttle.
func (b *batch) unlocked(d *dispatch, work func()) {
	var limits []chan struct{}
	if b.plan.strategy != linear && d.throttle > 0 {
		key := fmt.Sprint(d.task.Pos)
		if b.throttles[key] == nil {
			b.throttles[key] = make(chan struct{}, d.throttle)
		}
		limits = append(limits, b.throttles[key])
	}
	if b.plan.strategy == free {
		limits = append(limits, b.slots)
	}
	b.mu.Unlock()
	defer b.mu.Lock()
	for _, limit := range limits {
		limit <- struct{}{}
		defer func() { <-limit }()
	}
	work()
}

// orderedOutput passes on the events of one host at a time, until it is released.
type orderedOutput struct {
	runner   *Runner
	mu       sync.Mutex
	current  int
	released bool
	waiting  [][]event.Event
	finished []bool
}

func (o *orderedOutput) add(host int, e event.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.released || host == o.current {
		o.runner.emit(e)
	} else {
		o.waiting[host] = append(o.waiting[host], e)
	}
}

func (o *orderedOutput) finish(host int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished[host] = true
	for o.current < len(o.finished)-1 && o.finished[o.current] {
		o.current++
		o.drain(o.current)
	}
}

func (o *orderedOutput) release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.released = true
	for host := range o.waiting {
		o.drain(host)
	}
}

func (o *orderedOutput) drain(host int) {
	o.runner.emit(o.waiting[host]...)
	o.waiting[host] = nil
}
