package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/value"
)

// The meta actions that each host does for itself, and those that the first does for all.
const (
	metaForEach = "noop flush_handlers reset_connection end_host end_role"
	metaForAll  = "refresh_inventory clear_facts clear_host_errors end_batch end_play"
)

func (b *batch) meta(ctx context.Context, d *dispatch, hosts []*host) {
	name := strings.TrimSpace(value.Str(d.task.Args.Get(module.RawParams)))
	switch known := strings.Fields(metaForEach + " " + metaForAll); {
	case !slices.Contains(known, name):
		b.stop(diag.Errorf(d.task.Pos, "invalid meta action requested: %s", name).Suggesting(name, known))
		return
	case name == "flush_handlers" && d.task.IsHandler:
		b.stop(diag.Errorf(d.task.Pos, "flush_handlers cannot be used as a handler"))
		return
	case slices.Contains(strings.Fields(metaForAll), name):
		hosts = hosts[:1]
	}
	var flushing []*host
	for _, h := range hosts {
		b.emit(d.started)
		applies, err := b.metaApplies(d, h, name)
		if err == nil && applies {
			err = b.doMeta(d, h, name)
			flushing = append(flushing, h)
		}
		if err != nil {
			b.stop(diag.At(d.task.Pos, err))
			return
		}
	}
	switch name {
	case "flush_handlers":
		b.flush(ctx, flushing)
	case "end_host", "clear_host_errors", "refresh_inventory":
		b.listHosts()
	}
}

func (b *batch) metaApplies(d *dispatch, h *host, name string) (bool, error) {
	if len(d.task.When) == 0 {
		return true, nil
	}
	if name == "noop" || name == "refresh_inventory" || name == "reset_connection" {
		b.Warn(name + " task does not support when conditional")
		return true, nil
	}
	scope, err := b.scope(h, d.task)
	if err != nil {
		return false, err
	}
	memory := b.Journal.Memory(h.place)
	defer memory.Keep()
	unmet, err := firstFalse(scope.Remembering(memory), d.task.When)
	if reason := engine.WhyUnknown(err); reason != "" {
		b.Journal.Plan().NoteUnknown(h.name, d.planTask(), reason)
		return false, nil
	} else if unmet == nil || err != nil {
		return true, err
	}
	reason := name + " conditional evaluated to False" + map[string]string{
		"end_host": ", continuing execution for " + h.name, "end_role": ", continuing execution for " + h.name,
		"end_play": ", continuing play", "end_batch": ", continuing current batch", "flush_handlers": ", not running handlers for " + h.name,
	}[name]
	b.emit(event.Note{Verbosity: 2, Text: "META: " + reason},
		&event.Result{Task: d.started, Host: h.name, Status: event.Skipped, Data: value.DictOf("msg", reason, "skip_reason", reason)})
	return false, nil
}

func (b *batch) doMeta(d *dispatch, h *host, name string) (err error) {
	note := strings.ReplaceAll(name, "_", " ")
	switch name {
	case "flush_handlers":
		note = "triggered running handlers for " + h.name
	case "end_host":
		h.endPlay()
		note = "ending play for " + h.name
	case "end_role":
		h.endingRole, note = d.task.Role, fmt.Sprintf("ending role %s for %s", d.task.Role.Name, h.name)
	case "end_batch":
		b.ended, note = true, "ending batch"
	case "end_play":
		b.ended, b.playEnded, note = true, true, "ending play"
	case "clear_facts":
		for _, h := range b.hosts {
			b.stop(b.Vars.ClearFacts(h.name))
		}
	case "clear_host_errors":
		b.clearHostErrors()
	case "refresh_inventory":
		err = b.LoadInventory()
		for _, h := range hostsWhere(b.hosts, func(h *host) bool { return !b.isListed(h.name) }) {
			h.leaveInventory()
		}
	case "reset_connection":
		err = b.resetConnection(d, h)
	}
	b.emit(event.Note{Verbosity: 2, Text: "META: " + note})
	return err
}

// clearHostErrors lets failed hosts into later plays, and has unreachable ones go on later.
func (b *batch) clearHostErrors() {
	for _, name := range b.names {
		if b.unreachable[name] && !b.failed[name] && !b.halted[name] { // it was lost in an earlier play
			h := newHost(name)
			h.loseConnection(nil)
			b.hosts = append(b.hosts, h)
		}
	}
	for _, name := range b.plan.Hosts {
		delete(b.failed, name)
		delete(b.unreachable, name)
	}
	for _, h := range b.hosts {
		h.clearErrors()
	}
}

func (b *batch) resetConnection(d *dispatch, h *host) error {
	scope, err := b.scope(h, d.task)
	if err != nil {
		return err
	}
	route, err := b.Reach.Route(h.name, reach.Vars{Host: scope, Reader: &keyword.Reader{Frame: d.task.Frame, Scope: scope}})
	if err == nil {
		b.Reach.Hosts.Reset(route)
	}
	return err
}
