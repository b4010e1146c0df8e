package control

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

func pause() *action.Action {
	return define(module.Spec{
		Name: "pause", Summary: "Wait for a time, or for the operator",
		Traits: trait.Repeatable | trait.Gentle, OncePerBatch: true,
		Options: []module.Option{
			{Name: "minutes", Type: module.Raw, Doc: "Whole minutes to wait."},
			{Name: "seconds", Type: module.Raw, Doc: "Whole seconds to wait."},
			{Name: "prompt", Doc: "What to show. Without a time, the answer is returned as user_input."},
			{Name: "echo", Type: module.Bool, Default: true, Doc: "Show the answer as it is typed."},
		},
		MutuallyExclusive: [][]string{{"minutes", "seconds"}},
	}, func(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		start, unit := time.Now(), time.Minute
		option := "minutes"
		if args.Get("seconds") != nil {
			option, unit = "seconds", time.Second
		}
		var limit time.Duration
		if given := args.Get(option); given != nil {
			amount, err := strconv.ParseFloat(strings.TrimSpace(value.Str(given)), 64)
			if err != nil {
				return nil, fmt.Errorf("argument '%s' is of type %s and we were unable to convert to int: %s is no number",
					option, value.TypeName(given), value.Repr(given))
			}
			limit = max(time.Second, time.Duration(amount)*unit)
		}
		answer, err := wait(ctx, task, args, limit)
		if err != nil {
			return nil, err
		}
		stop := time.Now()
		spent := value.FormatFloat(math.Round(100*float64(stop.Sub(start))/float64(unit)) / 100)
		const layout = "2006-01-02 15:04:05.000000"
		return value.DictOf(
			"changed", false, "rc", 0, "stderr", "", "start", start.Format(layout), "stop", stop.Format(layout),
			"stdout", "Paused for "+spent+map[time.Duration]string{time.Minute: " minutes", time.Second: " seconds"}[unit],
			"delta", int(stop.Sub(start).Seconds()), "echo", args.Get("echo"), "user_input", answer,
		), nil
	})
}

func wait(ctx context.Context, task Task, args *value.Dict, limit time.Duration) (answer string, err error) {
	echo, hidden := args.Get("echo") == true, ""
	if !echo {
		hidden = " (output is hidden)"
	}
	text := args.GetString("prompt")
	if text == "" {
		text = "Press enter to continue, Ctrl+C to interrupt"
	}
	definition, terminal := task.Definition(), task.Terminal()
	prompt := fmt.Sprintf("[%s]\n%s%s:", definition.Label(definition.WrittenName()), text, hidden)
	if limit == 0 {
		if !terminal.HasKeyboard() {
			task.Warn("Not waiting for response to prompt as stdin is not interactive")
			return "", nil
		}
		return terminal.Wait(ctx, prompt+"\n", echo, 0)
	}
	terminal.Say(fmt.Sprintf("Pausing for %d seconds%s", int(limit.Seconds()), hidden))
	if args.GetString("prompt") == "" {
		prompt = ""
	}
	if terminal.HasKeyboard() {
		const choices = "(ctrl+C then 'C' = continue early, ctrl+C then 'A' = abort)\n"
		return terminal.Wait(ctx, strings.TrimSuffix(choices+prompt, "\n")+"\n", echo, limit)
	}
	if prompt != "" {
		terminal.Say(prompt)
	}
	return "", Sleep(ctx, limit)
}
