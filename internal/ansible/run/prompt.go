package run

import (
	"context"
	"errors"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
)

// prompt asks for each of the play's vars_prompt that --extra-vars does not give.
func (r *Runner) prompt(ctx context.Context, play *playbook.Play, at record.Place) (*vars.Play, error) {
	playVars := r.Vars.Play(play)
	for _, node := range play.VarsPrompts {
		view, err := playVars.FrameView(play.Frame)
		if err != nil {
			return nil, err
		}
		scope := r.Engine.Scope(view)
		rendered, err := scope.RenderLenient(node.Value)
		if err != nil {
			return nil, err
		}
		question := rendered.(*value.Dict)
		name := value.Str(question.Get("name"))
		if r.Vars.Extra.Has(name) {
			continue
		}
		r.emit(event.Prompting{Question: question})
		at.Part = "prompt " + name
		answer, err := r.rememberedAnswer(ctx, question, at)
		if err != nil {
			return nil, diag.At(node.Pos, err)
		}
		if unsafe, _ := module.ToBool(question.Get("unsafe")); !unsafe {
			answer = datafile.MarkAll(answer, diag.Pos{})
		}
		playVars = playVars.WithVars(value.DictOf(name, answer))
	}
	return playVars, nil
}

// rememberedAnswer records what is typed in the open, and hashes. A resumed run asks for the rest again.
func (r *Runner) rememberedAnswer(ctx context.Context, question *value.Dict, at record.Place) (value.Value, error) {
	isHashed := value.Truthy(question.Get("encrypt"))
	ask := func() (answer value.Value, err error) {
		if known, found := r.Answers[at.Task+at.Part]; found {
			return known, nil
		}
		if answer, err = r.answer(ctx, question); err == nil && isHashed {
			answer, err = hashAnswer(question, answer)
		}
		if err == nil && r.Answers != nil {
			r.Answers[at.Task+at.Part] = answer
		}
		return answer, err
	}
	memory := r.Journal.Memory(at)
	if memory == nil {
		return ask()
	}
	if private, given := module.ToBool(question.Get("private")); !isHashed && (private || !given) {
		answer, err := ask()
		memory.Conceal(answer)
		return answer, err
	}
	defer memory.Keep()
	return memory.Recall("answer", nil, engine.Chance, ask)
}

func (r *Runner) answer(ctx context.Context, question *value.Dict) (value.Value, error) {
	fallback := question.Get("default")
	if !r.Terminal.IsInteractive() {
		r.Warn("Not prompting as we are not in interactive mode")
		return value.Str(fallback), nil
	}
	prompt := question.GetString("prompt")
	if prompt == "" {
		prompt = question.GetString("name")
	}
	if fallback != nil {
		prompt += " [" + value.Str(fallback) + "]"
	}
	private, given := module.ToBool(question.Get("private"))
	confirm, _ := module.ToBool(question.Get("confirm"))
	for {
		answer, err := r.Terminal.Ask(ctx, prompt+": ", given && !private)
		again := answer
		if confirm && err == nil {
			again, err = r.Terminal.Ask(ctx, "confirm "+prompt+": ", given && !private)
		}
		switch {
		case err == nil && again != answer:
			r.Terminal.Say("***** VALUES ENTERED DO NOT MATCH ****")
		case answer == "" && fallback != nil:
			return value.Str(fallback), err
		default:
			return answer, err
		}
	}
}

func hashAnswer(question *value.Dict, answer value.Value) (value.Value, error) {
	size, _ := value.AsInt(question.Get("salt_size"))
	scheme := filters.PasswordScheme{Algorithm: question.GetString("encrypt"), Salt: question.GetString("salt"), SaltSize: int(size)}
	return scheme.Hash(value.Str(answer))
}

// reachedStart reports whether --start-at-task lets the task run.
func (r *Runner) reachedStart(task *playbook.Task) bool {
	name := task.WrittenName()
	for _, candidate := range []string{name, task.Label(name)} {
		if r.StartAtTask == candidate || pyre.Glob(r.StartAtTask, candidate) {
			r.StartAtTask = ""
		}
	}
	return r.StartAtTask == ""
}

// confirmed asks about a task under --step.
func (r *Runner) confirmed(ctx context.Context, label string) (bool, error) {
	if !r.Step {
		return true, nil
	}
	answer, err := r.Terminal.Ask(ctx, "Perform task: TASK: "+label+" (N)o/(y)es/(c)ontinue: ", true)
	if err != nil {
		return false, errors.Join(errors.New("--step needs an answer"), err)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	r.Step = answer != "c" && answer != "continue"
	return !r.Step || answer == "y" || answer == "yes", nil
}
