package control

import (
	"context"
	"fmt"
	"math"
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
			{Name: "minutes", Type: module.Float, Doc: "Whole minutes to wait."},
			{Name: "seconds", Type: module.Float, Doc: "Whole seconds to wait."},
			{Name: "prompt", Doc: "What to show. Without a time, the answer is returned as user_input."},
			{Name: "echo", Type: module.Bool, Default: true, Doc: "Show the answer as it is typed."},
		},
		MutuallyExclusive: [][]string{{"minutes", "seconds"}},
	}, func(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		start, unit := time.Now(), time.Minute
		amount, timed := args.Get("minutes").(float64)
		if seconds, ok := args.Get("seconds").(float64); ok {
			amount, timed, unit = seconds, true, time.Second
		}
		answer, err := wait(ctx, task, args, timed, max(time.Second, time.Duration(amount)*unit))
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

func wait(ctx context.Context, task Task, args *value.Dict, timed bool, duration time.Duration) (answer string, err error) {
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
	switch {
	case timed:
		terminal.Say(fmt.Sprintf("Pausing for %d seconds%s", int(duration.Seconds()), hidden))
		if args.GetString("prompt") != "" {
			terminal.Say(prompt)
		}
		return "", Sleep(ctx, duration)
	case !terminal.IsInteractive():
		task.Warn("Not waiting for response to prompt as stdin is not interactive")
		return "", nil
	}
	return terminal.Ask(ctx, prompt+"\n", echo)
}
