package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// inBackground starts the request as a job on the host and, unless poll is 0, waits for it.
func (c *call) inBackground(ctx context.Context, request *wire.Request, limit float64, dir string) (*value.Dict, error) {
	if request.Op == modules.ExternalOp {
		request.Args.Set("is_job", true)
	}
	start := *request
	start.Op, start.Args = "async_start", value.DictOf("module", request.Op, "args", request.Args, "timeout", int(limit), "dir", dir)
	started, err := c.send(ctx, &start)
	interval := c.keywords.Number("poll", float64(c.x.Config.Int("DEFAULT_POLL_INTERVAL")))
	if err != nil || interval <= 0 || value.Truthy(started.Get("failed")) {
		return started, err
	}
	job := started.GetString("ansible_job_id")
	ask := func(mode string) (*value.Dict, error) {
		return c.send(ctx, &wire.Request{Op: "async_status", Env: request.Env, Args: value.DictOf("jid", job, "mode", mode, "_async_dir", dir)})
	}
	var status *value.Dict
	for left := limit; left > 0; left -= interval {
		if err := control.Sleep(ctx, time.Duration(interval*float64(time.Second))); err != nil {
			return nil, err
		}
		var unreachable *remote.UnreachableError
		if status, err = ask("status"); errors.As(err, &unreachable) {
			continue // the job may be restarting the network
		} else if err != nil {
			return nil, err
		}
		failed := value.Truthy(status.Get("failed"))
		finished := failed || value.Truthy(status.Get("finished"))
		if c.x.emit(event.AsyncPolled{Host: c.HostName(), Job: job, Finished: finished, Failed: failed, Result: c.jobReport(status)}); finished {
			_, err = ask("cleanup")
			return status, err
		}
	}
	if err != nil {
		return nil, err
	}
	c.x.emit(event.AsyncPolled{Host: c.HostName(), Job: job, Finished: true, Failed: true, Result: c.jobReport(status)})
	return value.DictOf("failed", true, "async_result", status,
		"msg", fmt.Sprintf("async task did not complete within the requested time - %ds", int(limit))), nil
}

// jobReport describes a job that the attempt is waiting for.
func (c *call) jobReport(status *value.Dict) *event.Result {
	waiting := *c.attempt
	waiting.data = status.Copy()
	return waiting.report()
}
