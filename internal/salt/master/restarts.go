package master

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/salt"
	onhost "github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
)

// restartEvent is what a minion sends when it starts. With no minions, a host's reboot stands for it.
const restartEvent = "salt/minion/*/start"

const (
	usualEventTimeout = 300 // seconds
	restartPoll       = time.Second
)

// isAwaited reports whether any state of an orchestration waits for a host to restart.
func isAwaited(run *salt.Run, id string) bool {
	return slices.ContainsFunc(run.Chunks, func(chunk *salt.Chunk) bool {
		return chunk.Function == "wait_for_event" && slices.Contains(strings.Split(joined(chunk.Args.Get("id_list")), ","), id)
	})
}

// boot returns a text that is another after each reboot, or "" if the host does not answer.
func (m minion) boot(ctx context.Context) string {
	returned, _ := m.functions["cmd.run"](ctx, m, salt.Call{ // a host that is restarting cannot be reached
		Function: "cmd.run", Args: []value.Value{"cat /proc/sys/kernel/random/boot_id /proc/1/stat"},
	})
	const startTime = 22 // a container has its machine's boot_id, so the start of its first process counts too
	text, _ := returned.Value.(string)
	if words := strings.Fields(text); returned.Code == 0 && len(words) > startTime {
		return words[0] + " " + words[startTime]
	}
	return ""
}

// recordedBoot is boot, as it was the first time, so that a resumed run knows of a reboot that it has missed.
func (m minion) recordedBoot(ctx context.Context) string {
	if m.Journal == nil {
		return m.boot(ctx)
	}
	call := salt.Call{Function: "the time of booting"}
	returned, _ := m.once(ctx, m.Journal.Visit(m.ID(), call.Function), call, func(ctx context.Context, m minion) salt.Return {
		return salt.Return{Value: m.boot(ctx)}
	})
	return value.Str(returned.Value)
}

// awaitRestarts waits until each host has rebooted since the orchestration last turned to it.
func (m minion) awaitRestarts(ctx context.Context, task salt.Task) (salt.Result, error) {
	result := salt.Result{Changes: &value.Dict{}}
	if task.Test {
		result.Outcome, result.Comment = salt.Pending, fmt.Sprintf("Orchestration would wait for event '%s'", restartEvent)
		return result, nil
	} else if m.Journal != nil && m.Journal.IsReview() {
		return result, nil
	}
	seconds, isGiven := value.AsFloat(task.Own.Get("timeout"))
	if !isGiven {
		seconds = usualEventTimeout
	}
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second)))
	defer cancel()
	var seen []string
	for _, id := range onhost.AsList(task.Own.Get("id_list")) {
		h := m.Master.host(value.Str(id))
		before, isKnown := m.boots.Load(value.Str(id))
		if h == nil || !isKnown || before == "" {
			return result, fmt.Errorf("no earlier state has reached %s, so it is not known whether it has restarted", value.Str(id))
		}
		awaited := minion{session: m.session, host: h}
		for now := awaited.boot(ctx); now == "" || now == before; now = awaited.boot(ctx) {
			select {
			case <-ctx.Done():
				result.Outcome, result.Comment = salt.Failed, "Timeout value reached."
				return result, nil
			case <-time.After(restartPoll):
			}
		}
		h.grains.forget()
		seen = append(seen, h.Name)
		result.Changes.Set("minions_seen", seen)
	}
	result.Comment = fmt.Sprintf("All events seen in %.1f seconds.", time.Since(start).Seconds())
	return result, nil
}
