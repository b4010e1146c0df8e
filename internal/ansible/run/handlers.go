package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// handlerList is a play's handlers, which includes add to.
type handlerList struct {
	groups [][]*playbook.Task
	// names holds those that have been rendered.
	names map[*playbook.Task]string
}

// handlerName renders a handler's name without any host's variables. It is empty if that fails.
func (b *batch) handlerName(handler *playbook.Task) string {
	template, isTemplate := handler.Name.(*value.Template)
	if !isTemplate {
		return handler.WrittenName()
	}
	if name, known := b.handlers.names[handler]; known {
		return name
	}
	var name value.Value
	view, err := b.playVars.TaskView("", handler)
	if err == nil {
		name, err = b.Engine.Scope(view).Render(template)
	}
	if err != nil {
		if handler.Setting("listen") == nil {
			b.Warn(fmt.Sprintf("Handler '%s' is unusable because it has no listen topics and the name could not be templated "+
				"(host-specific variables are not supported in handler names). The error: %v", template.Source, err))
		}
		return ""
	}
	if b.handlers.names == nil {
		b.handlers.names = map[*playbook.Task]string{}
	}
	b.handlers.names[handler] = value.Str(name)
	return value.Str(name)
}

// spellings returns the ways to write the name or topic of a handler in role, which may be nil.
func spellings(role *playbook.Role, name string) []string {
	if name == "" {
		return nil
	} else if role != nil {
		return []string{name, role.Name + " : " + name, role.ShortName + " : " + name}
	}
	return []string{name}
}

// handlersFor returns the last handler of that name, and those that listen for it.
func (b *batch) handlersFor(topic string) (found []*playbook.Task) {
	var candidates []*playbook.Task
	for _, group := range slices.Backward(b.handlers.groups) {
		candidates = append(candidates, group...)
	}
	if i := slices.IndexFunc(candidates, func(h *playbook.Task) bool { return slices.Contains(spellings(h.Role, b.handlerName(h)), topic) }); i >= 0 {
		found = append(found, candidates[i])
	}
	seen := map[string]bool{}
	for _, handler := range candidates {
		for _, node := range handler.List("listen") {
			name := handler.WrittenName()
			if !slices.Contains(spellings(handler.Role, value.Str(node.Value)), topic) {
				continue
			}
			if name == "" || !seen[name] {
				seen[name], found = true, append(found, handler)
			}
		}
	}
	return found
}

func (b *batch) notify(h *host, task *playbook.Task, topics []string) {
	for _, topic := range topics {
		if !h.inHandlers && slices.Contains(h.notifications, topic) {
			continue
		}
		switch handlers := b.handlersFor(topic); {
		case len(handlers) == 0:
			b.missingHandler(task, topic)
		case h.inHandlers:
			b.makeDue(h, handlers)
		default:
			h.notifications = append(h.notifications, topic)
			b.emit(event.Note{Verbosity: 2, Text: fmt.Sprintf("Notification for handler %s has been saved.", topic)})
		}
	}
}

func (b *batch) missingHandler(task *playbook.Task, topic string) {
	missing := diag.Errorf(task.Setting("notify").Pos,
		"The requested handler '%s' was not found in either the main handlers list nor in the listening handlers list", topic)
	if !b.Config.Bool("ERROR_ON_MISSING_HANDLER") {
		b.Warn(missing.Message)
		return
	}
	var known []string
	for _, handler := range slices.Concat(b.handlers.groups...) {
		known = append(known, b.handlerName(handler))
	}
	b.stop(missing.Suggesting(topic, known))
}

func (b *batch) makeDue(h *host, handlers []*playbook.Task) {
	for _, handler := range handlers {
		if !h.due[handler] {
			h.due[handler] = true
			b.emit(event.Notified{Handler: handler.Label(b.handlerName(handler)), Host: h.name, Task: handler})
			b.emit(event.Note{Verbosity: 2, Text: "NOTIFIED HANDLER " + handler.Label(b.handlerName(handler)) + " for " + h.name})
		}
	}
}

// flush runs the hosts' handlers in the order of their definition. One that a later handler
// notifies waits for the next flush.
func (b *batch) flush(ctx context.Context, hosts []*host) {
	hosts = hostsWhere(hosts, func(h *host) bool { return h.isActive() && len(h.notifications)+len(h.due) > 0 })
	if len(hosts) == 0 {
		return
	}
	for _, h := range hosts {
		for _, topic := range h.notifications {
			b.makeDue(h, b.handlersFor(topic))
		}
		h.notifications, h.inHandlers = nil, true
	}
	for _, handler := range slices.Concat(b.handlers.groups...) {
		due := hostsWhere(hosts, func(h *host) bool { return h.isActive() && h.due[handler] })
		b.steps(ctx, []playbook.Step{handler}, due)
		for _, h := range due {
			delete(h.due, handler)
		}
	}
	for _, h := range hosts {
		h.inHandlers = false
	}
}
