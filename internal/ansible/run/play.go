package run

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
)

// The strategies. In the last two each host goes at its own pace.
const (
	linear     = "linear"
	free       = "free"
	hostPinned = "host_pinned"
)

// Plan is what a play's own keywords come to, before any host starts.
type Plan struct {
	Play *playbook.Play
	Name string
	// Patterns pick Hosts, which are in the order in which they run.
	Patterns, Hosts []string

	// listed are Hosts in the inventory's order, as ansible_play_hosts has them.
	listed []string
	// inPlay is the latest ansible_play_hosts: those that are listed and not gone.
	inPlay                    value.Value
	gone                      map[string]bool
	place                     record.Place
	vars                      *vars.Play
	scope                     *templar.Scope
	strategy                  string
	serial                    []value.Value
	maxFailPercent            float64 // negative if there is no limit
	check, force, gatherFacts bool
	// debugs is set by the strategy "debug", which is linear with the debugger on.
	debugs bool
}

// Plan works out a play's name and hosts, without asking for its vars_prompt.
func (r *Runner) Plan(play *playbook.Play) (*Plan, error) {
	return r.plan(r.Vars.Play(play), play, record.Place{})
}

func (r *Runner) plan(playVars *vars.Play, play *playbook.Play, at record.Place) (*Plan, error) {
	view, err := playVars.FrameView(play.Frame)
	if err != nil {
		return nil, err
	}
	memory := r.Journal.Memory(at)
	defer memory.Keep()
	p := &Plan{Play: play, place: at, scope: r.Engine.Scope(view).Remembering(memory)}
	hosts, err := p.scope.Render(play.Hosts.Value)
	if err != nil {
		return nil, keyword.Mistake(r.Engine.Release, "hosts", play.Hosts.Pos, err)
	}
	if keyword.IsOmit(p.scope, hosts) {
		hosts = value.NewList()
	}
	p.Patterns, r.PlayDir = patternsIn(hosts), play.Dir
	if name, err := p.scope.RenderLenient(play.Name); err != nil {
		return nil, err
	} else if p.Name = value.Str(name); !value.Truthy(name) {
		p.Name = strings.Join(p.Patterns, ",")
	}
	k := keyword.Reader{Frame: play.Frame, Scope: p.scope}
	p.strategy = module.ShortName(k.Text("strategy", r.Config.String("DEFAULT_STRATEGY")))
	if p.debugs = p.strategy == "debug"; p.debugs {
		p.strategy = linear
	}
	if !slices.Contains([]string{linear, free, hostPinned}, p.strategy) {
		return nil, unknownStrategy(p.strategy, play.Pos)
	}
	p.serial, p.maxFailPercent = k.List("serial"), k.Number("max_fail_percentage", -1)
	if p.maxFailPercent >= 0 && p.strategy != linear {
		r.Warn("Using max_fail_percentage with the " + p.strategy + " strategy is not supported, as tasks are executed independently on each host")
	}
	p.force = k.Flag("force_handlers", r.Config.Bool("DEFAULT_FORCE_HANDLERS"))
	p.gatherFacts = k.Flag("gather_facts", r.Config.String("DEFAULT_GATHERING") != "explicit")
	p.check = (&keyword.Reader{Frame: play.Frame, Scope: p.scope}).Flag("check_mode", r.Check) // it may need a host's variables
	if p.listed, err = r.Select(p.Patterns); err == nil && r.Slice != (Slice{}) {
		p.listed, err = r.cut(play, p.listed)
	}
	if err == nil {
		p.Hosts = slices.Clone(p.listed)
		order := k.Text("order", "inventory")
		if err = reorder(p.Hosts, order); order == "shuffle" && memory != nil {
			first, _ := memory.Recall("order", p.listed, engine.Chance, func() (value.Value, error) { return value.StringList(p.Hosts), nil }) // it cannot fail
			p.Hosts = patternsIn(first)
		}
	}
	k.Note(diag.At(play.Hosts.Pos, err))
	p.vars = playVars.WithName(p.Name).WithList(p.listed, "ansible_play_hosts_all")
	return p, k.Err
}

func patternsIn(hosts value.Value) (patterns []string) {
	items, isList := value.AsSlice(hosts)
	if !isList {
		return []string{value.Str(hosts)}
	}
	for _, item := range items {
		patterns = append(patterns, patternsIn(item)...)
	}
	return patterns
}

func reorder(hosts []string, order string) error {
	switch order {
	case "inventory", "reverse_inventory":
	case "sorted", "reverse_sorted":
		slices.Sort(hosts)
	case "shuffle":
		rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	default:
		return diag.Errorf(diag.Pos{}, "Invalid 'order' specified for inventory hosts: %s", order).
			WithHint("it is inventory, reverse_inventory, sorted, reverse_sorted or shuffle")
	}
	if strings.HasPrefix(order, "reverse_") {
		slices.Reverse(hosts)
	}
	return nil
}

// batches cuts the hosts as serial says. Its last size repeats.
func (p *Plan) batches() (batches [][]string, err error) {
	for rest := p.Hosts; len(rest) > 0; {
		size := 0
		if len(p.serial) > 0 {
			text, isPercent := strings.CutSuffix(value.Str(p.serial[min(len(batches), len(p.serial)-1)]), "%")
			if size, err = strconv.Atoi(strings.TrimSpace(text)); err != nil {
				return nil, diag.Errorf(p.Play.Setting("serial").Pos, "serial must be a number or a percentage, not '%s'", text)
			}
			if isPercent {
				size = max(1, int(float64(size)/100*float64(len(p.Hosts))))
			}
		}
		if size <= 0 || size > len(rest) {
			size = len(rest)
		}
		batches, rest = append(batches, rest[:size]), rest[size:]
	}
	return batches, nil
}

func (r *Runner) play(ctx context.Context, play *playbook.Play) error {
	at := r.visitPlay(play)
	playVars, err := r.prompt(ctx, play, at)
	if err != nil {
		return err
	}
	plan, err := r.plan(playVars, play, at)
	if err != nil {
		return err
	}
	batches, err := plan.batches()
	if err != nil {
		return err
	}
	started := event.PlayStarted{Play: play, Name: plan.Name, CheckMode: plan.check, Lockstep: plan.strategy == linear, Vars: plan.vars}
	if len(batches) == 0 {
		r.emit(started, event.NoHostsMatched{})
	}
	for _, names := range batches {
		started.Hosts = len(names)
		r.emit(started)
		b := newBatch(r, plan, names)
		if err := b.run(ctx); err != nil || b.playEnded {
			return err
		}
	}
	return nil
}

// isListed reports whether a host is still in the inventory, which a refresh may have changed.
func (r *Runner) isListed(name string) (listed bool) {
	r.Vars.WithInventory(false, func(inv *inventory.Inventory) { listed = inv.Host(name) != nil })
	return listed
}
