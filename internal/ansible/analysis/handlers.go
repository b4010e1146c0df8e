package analysis

import (
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

type notification struct {
	site
	topic *yaml.Node
}

func (a *analysis) noteHandlers(t *playbook.Task, s site) {
	if t.IsHandler {
		s.play.handlers = append(s.play.handlers, t)
	}
	for _, topic := range t.List("notify") {
		if _, isPlain := topic.Value.(string); isPlain {
			s.play.notifications = append(s.play.notifications, notification{s, topic})
		}
	}
}

func (a *analysis) judgeNotifications(p *play) {
	if len(p.notifications) == 0 {
		return
	}
	var names []string
	var computed []pattern
	places := map[string]diag.Pos{}
	for _, handler := range p.handlers {
		prefixes := []pattern{""}
		if role := handler.Role; role != nil {
			prefixes = append(prefixes, pattern(role.Name+" : "), pattern(role.ShortName+" : "))
		}
		for _, topic := range slices.Concat(handler.List("listen"), playbook.AsList(handler.Source.Get("name"))) {
			for _, name := range product(prefixes, a.patterns(topic.Value, site{play: p, task: handler})) {
				if name.isExact() {
					names, places[string(name)] = append(names, string(name)), topic.Pos
				} else {
					computed = append(computed, name)
				}
			}
		}
	}
	for _, n := range p.notifications {
		topic := value.Str(n.topic.Value)
		if _, exists := places[topic]; exists || anyMatches(computed, topic) {
			continue
		}
		nearest, isSlip := check.Nearest(topic, names)
		isSure := a.Config.Bool("ERROR_ON_MISSING_HANDLER") && (isSlip || !p.hasUnknownHandlers)
		a.add(n.site, check.Finding{
			Rule: check.UnknownHandler, Severity: check.ErrorIf(isSure), Pos: n.topic.Pos, Token: topic,
			Message: fmt.Sprintf("no handler is called '%s', or listens for it", topic),
			Hint:    "the play at " + check.Place(p.Pos) + " must have one by the time that the task changes something",
		}.Suggesting(nearest, places[nearest]))
	}
}
