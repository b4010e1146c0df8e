package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/shadow"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Plan sends all of a run's requests to shadows of their hosts, and gathers what they would change.
// It is safe for concurrent use once its fields are set. The methods that languages call do nothing on a nil Plan.
type Plan struct {
	// Size bounds each shadow, in bytes. With 0 the host chooses.
	Size int64
	// NotesReads has each host note what is read there.
	NotesReads bool

	mu       sync.Mutex
	machines map[machineKey]*machine
	tasks    []PlanTask
	numbers  map[PlanTask]int
	hosts    map[string]*plannedHost
	// changedHere marks the paths that the controller's shadow has changed.
	changedHere map[string]bool
}

// PlanTask is a task as a plan names it.
type PlanTask struct {
	Name string
	Pos  diag.Pos
	// IsSecret keeps the contents of the files that it changes from being shown.
	IsSecret bool
}

// machineKey is the same for all the ways to one machine, whatever it is called and whoever logs in.
type machineKey struct {
	isLocal                      bool
	address, sshArgs, connection string
	port                         int
}

func keyOf(t remote.Target) machineKey {
	if t.Local {
		return machineKey{isLocal: true}
	}
	key := machineKey{address: cmp.Or(t.Address, t.Name), port: t.Port, sshArgs: t.LeadingSSHArgs + t.SSHArgs}
	if t.Connection != "" {
		key.connection = fmt.Sprint(t.Connection, t.Exec)
	}
	return key
}

// machine has one shadow, which all its users share.
type machine struct {
	mu sync.Mutex
	// root is the way to the agent that holds the shadow, once isOpen is set.
	root   Route
	isOpen bool
	// refusal is why there can be no shadow.
	refusal error
	logins  map[string]wire.Shadow
}

// Plan returns the plan that the engine makes, or nil in a real run.
func (e *Engine) Plan() *Plan { return e.options.Plan }

// Plan is the engine's.
func (j *Journal) Plan() *Plan {
	if j == nil {
		return nil
	}
	return j.plan
}

func (p *Plan) machineOf(target remote.Target) *machine {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := keyOf(target)
	if p.machines == nil {
		p.machines = map[machineKey]*machine{}
	}
	if p.machines[key] == nil {
		p.machines[key] = &machine{logins: map[string]wire.Shadow{}}
	}
	return p.machines[key]
}

// number returns a task's number, which starts at 1. It needs the lock.
func (p *Plan) number(task PlanTask) int {
	if p.numbers == nil {
		p.numbers = map[PlanTask]int{}
	}
	if p.numbers[task] == 0 {
		p.tasks = append(p.tasks, task)
		p.numbers[task] = len(p.tasks)
	}
	return p.numbers[task]
}

// PlanTask leaves out which item of a loop the step is.
func (s *Step) PlanTask() PlanTask {
	name, _, _ := strings.Cut(s.Name, " (item=")
	return PlanTask{Name: name, Pos: s.Pos, IsSecret: s.IsSecret || s.HidesDiff}
}

// callInShadow is Call in a plan.
func (e *Engine) callInShadow(ctx context.Context, route Route, request *wire.Request) (*value.Dict, error) {
	p := e.options.Plan
	if route.Target.Connector != nil {
		return nil, Lack(ctx, "its connection plugin cannot hold a shadow")
	}
	m := p.machineOf(route.Target)
	if route.Target.Local && os.Geteuid() != 0 && route.Become == (remote.Become{}) && !m.hasShadow() {
		if !route.OnlyLooks {
			return nil, Lack(ctx, "it runs on the controller, where a shadow needs root")
		}
		return e.pool.Call(ctx, route.Target, route.Become, request)
	}
	root, manner, err := e.enter(ctx, m, route)
	if err != nil {
		return nil, err
	}
	host := route.Target.Name
	task := PlanTask{Name: "reading the files"}
	if a := activityIn(ctx); a != nil {
		host, task = a.step.Host, a.step.PlanTask()
	}
	inner := *request
	p.mu.Lock()
	manner.Task = p.number(task)
	p.mu.Unlock()
	inner.Shadow = manner
	result, err := e.pool.Call(ctx, root.Target, root.Become, &inner)
	if err != nil {
		return nil, err
	}
	notes := takeNotes(result)
	p.hear(host, route.Target.Local, notes)
	if lacked := value.Strings(notes.Get(shadow.NoteLacked)); lacked != nil && activityIn(ctx) == nil {
		p.NoteUnknown(host, task, strings.Join(lacked, "; "))
	} else if lacked != nil {
		activityIn(ctx).lack(strings.Join(lacked, "; "))
	}
	return result, nil
}

func (m *machine) hasShadow() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.isOpen
}

// enter opens a machine's shadow unless it is open. It returns the way there, and who is to work in it.
func (e *Engine) enter(ctx context.Context, m *machine, route Route) (root Route, manner wire.Shadow, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refusal != nil {
		return root, manner, m.refusal
	}
	becomes := route.Become != remote.Become{}
	manner.User = cmp.Or(route.Become.User, "root")
	if !becomes {
		if manner, err = e.login(ctx, m, route.Target); err != nil {
			return root, manner, err
		}
	}
	if m.isOpen {
		return m.root, manner, nil
	}
	m.root = Route{Target: route.Target, Become: route.AsRoot}
	if !becomes && manner.User == "root" {
		m.root.Become = remote.Become{}
	}
	opening := value.DictOf("size", e.options.Plan.Size, "reads", e.options.Plan.NotesReads)
	_, err = e.pool.Call(ctx, m.root.Target, m.root.Become, &wire.Request{Op: shadow.OpOpen, Args: opening})
	if m.isOpen = err == nil; err != nil && !remote.IsUnreachable(err) && ctx.Err() == nil {
		m.refusal = diag.Errorf(diag.Pos{}, "cannot make a shadow of %s: %w", route.Target, err).
			WithHint("a plan needs root and overlayfs on each host; 'slipway drift' needs neither")
		err = m.refusal
	}
	return m.root, manner, err
}

// login finds out who works on a route that does not become another user.
func (e *Engine) login(ctx context.Context, m *machine, target remote.Target) (wire.Shadow, error) {
	if known, isKnown := m.logins[target.User]; isKnown {
		return known, nil
	}
	target.NoTerminal = true
	_, stdout, stderr, err := e.pool.Run(ctx, target, remote.Become{}, `id -un; echo "$PATH"; pwd`)
	lines := strings.Split(strings.TrimSpace(stdout), "\n")
	if err == nil && len(lines) < 3 {
		err = fmt.Errorf("cannot find out who logs in to %s: %s", target, strings.TrimSpace(stderr))
	}
	if err != nil {
		return wire.Shadow{}, err
	}
	lines = lines[len(lines)-3:] // a profile may have printed something first
	m.logins[target.User] = wire.Shadow{User: lines[0], Path: lines[1], Dir: lines[2]}
	return m.logins[target.User], nil
}

// rawInShadow is Raw in a plan.
func (e *Engine) rawInShadow(ctx context.Context, route Route, command string) (exitCode int, stdout, stderr string, err error) {
	result, err := e.callInShadow(ctx, route, &wire.Request{Op: shadow.OpShell, Args: value.DictOf("command", command)})
	exitCode, _ = value.AsIndex(result.Get("code"))
	stdout, stderr = result.GetString("stdout"), result.GetString("stderr")
	if route.Target.IsOverSSH() && !route.Target.NoTerminal {
		stdout, stderr = strings.ReplaceAll(stdout+stderr, "\n", "\r\n"), ""
	}
	return exitCode, stdout, stderr, err
}

// takeNotes removes from a result what the agent has to tell the engine.
func takeNotes(result *value.Dict) *value.Dict {
	notes := result.GetDict(wire.Notes)
	if notes != nil {
		result.Delete(wire.Notes)
	}
	return notes
}
