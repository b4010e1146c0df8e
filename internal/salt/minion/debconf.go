package minion

import (
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

func debconfStates() map[string]*State {
	return map[string]*State{
		"debconf.set": {Takes: "data", Lenient: true, Traits: trait.Repeatable, apply: onDebian(answerQuestions)},
	}
}

func answerQuestions(t *task) error {
	questions := t.args.GetDict("data")
	if questions == nil {
		return fmt.Errorf("'data' must be a dictionary of questions, not %s", value.TypeName(t.args.Get("data")))
	}
	debconf := packages.Debconf{Host: packages.Host{Env: t.env}, Package: t.name}
	answers, err := debconf.Answers(t.ctx)
	if err != nil {
		return err
	}
	for _, question := range questions.Names() {
		given := arguments{questions.GetDict(question)}
		if !given.has("type") || !given.args.Has("value") {
			return fmt.Errorf("the question %s needs a 'type' and a 'value'", question)
		}
		kind, wanted := given.text("type"), value.Str(given.args.Get("value"))
		if kind == "boolean" {
			wanted = pick(given.flag("value"), "true", "false")
		}
		isAnswered := slices.Contains(answers, [2]string{question, wanted})
		if kind == "password" && slices.ContainsFunc(answers, func(answer [2]string) bool { return answer[0] == question }) {
			present, err := debconf.Password(t.ctx, question)
			if isAnswered = present == wanted; err != nil {
				return err
			}
		}
		if isAnswered {
			t.comment += pick(t.comment == "", "Unchanged answers: ", "") + question + " "
			continue
		}
		if err := debconf.Set(t.ctx, question, kind, wanted, true); err != nil {
			return err
		}
		t.changes.Set(question, pick(t.test, "New value: ", "")+pick(kind == "password", "(password hidden)", wanted))
	}
	if t.changes.Len() == 0 {
		return t.done("All specified answers are already set")
	}
	return t.changed("%s", "%s", t.comment)
}
