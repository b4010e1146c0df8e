package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/slipway-project/slipway/internal/steps"
	"github.com/slipway-project/slipway/internal/ui"
)

// stepsView shows a plan on the console.
type stepsView struct {
	*ui.Console
	total int
	// live is set if the steps themselves are shown there.
	live *ui.View
}

func (v *stepsView) list(plan []*steps.Step) {
	for _, s := range plan {
		line := fmt.Sprintf("%3d  %-8s %s", s.Number, cmp.Or(s.Kind, "-"), firstLine(s.Description))
		if s.Node != "" {
			line += " [" + s.Node + "]"
		}
		v.Say(line)
		for _, mistake := range s.Mistakes {
			v.Warn(fmt.Sprintf("%s: %v", s.Pos, mistake))
		}
	}
}

func (v *stepsView) Started(s *steps.Step, attempt int) {
	heading := fmt.Sprintf("STEP %d/%d [%s]", s.Number, v.total, firstLine(s.Description))
	if s.Node != "" {
		heading += " on " + s.Node
	}
	if attempt > 1 {
		heading += fmt.Sprintf(", try %d of %d", attempt, s.Attempts)
	}
	v.Banner(heading)
}

func (v *stepsView) Line(text string, isError bool) {
	if isError {
		v.PrintError(ui.Plain, text)
	} else {
		v.Say(text)
	}
}

func (v *stepsView) Failed(reason error, wait time.Duration) {
	if wait > 0 {
		reason = fmt.Errorf("%w; waiting %s", reason, wait)
	}
	v.Print(ui.Red, "failed: "+reason.Error())
}

func (v *stepsView) Ended(steps.Result) {}

func (v *stepsView) summary(results []steps.Result, planned int) {
	if v.live != nil {
		v.live.Heading("Recap")
	} else {
		v.Banner("SUMMARY")
	}
	counts, total := map[steps.Status]int{}, time.Duration(0)
	colors := map[steps.Status]ui.Color{steps.Passed: ui.Green, steps.Forgiven: ui.Yellow, steps.Failed: ui.Red, steps.Skipped: ui.Cyan}
	for _, r := range results {
		counts[r.Status]++
		total += r.Duration
		line := fmt.Sprintf("%3d  %-8s %6.1f s  %s", r.Number, r.Status, r.Duration.Seconds(), firstLine(r.Description))
		if r.Tries > 1 {
			line += fmt.Sprintf(" (%d tries)", r.Tries)
		}
		v.Print(colors[r.Status], line)
	}
	v.Say(fmt.Sprintf("%d ok, %d forgiven, %d failed, %d skipped, %d not reached, in %.1f s",
		counts[steps.Passed], counts[steps.Forgiven], counts[steps.Failed], counts[steps.Skipped], planned-len(results), total.Seconds()))
}
