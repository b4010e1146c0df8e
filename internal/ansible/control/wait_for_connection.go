package control

import (
	"context"
	"fmt"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func waitForConnection() *action.Action {
	return define(module.Spec{
		Name: "wait_for_connection", Summary: "Wait until the host can run modules",
		Traits: trait.Probe,
		Options: []module.Option{
			{Name: "connect_timeout", Type: module.Int, Default: int64(5), Doc: "Has no effect, as over Ansible's SSH: the connection's own timeout bounds each try."},
			{Name: "delay", Type: module.Int, Default: int64(0), Doc: "Seconds to wait before the first try."},
			{Name: "sleep", Type: module.Int, Default: int64(1), Doc: "Seconds between tries."},
			{Name: "timeout", Type: module.Int, Default: int64(600), Doc: "Seconds after which to give up."},
		},
	}, func(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		if task.Check() {
			return value.DictOf("skipped", true), nil
		}
		seconds := func(option string) time.Duration {
			n, _ := value.AsInt(args.Get(option))
			return time.Duration(n) * time.Second
		}
		start := time.Now()
		err := Sleep(ctx, seconds("delay"))
		if err == nil {
			err = pingUntil(ctx, task, time.Now().Add(seconds("timeout")), seconds("sleep"))
		}
		return value.DictOf("elapsed", int(time.Since(start).Seconds())), err
	})
}

// pingUntil does not wrap the last failure, since a host that never came has failed, and is not unreachable.
func pingUntil(ctx context.Context, task Task, deadline time.Time, pause time.Duration) error {
	for {
		_, err := task.Call(ctx, &wire.Request{Op: "ping", Args: &value.Dict{}})
		if err == nil {
			return nil
		}
		if Sleep(ctx, pause) != nil || time.Now().After(deadline) {
			return fmt.Errorf("timed out waiting for ping module test: %s", err.Error())
		}
	}
}
