package modules

import (
	"context"
	"errors"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

func pingModule() *module.Module {
	return &module.Module{
		Spec: module.Spec{
			Name: "ping", Summary: "Check that a host can be reached and can run modules.", CheckMode: true,
			Traits:  trait.Probe | trait.Batchable,
			Options: []module.Option{{Name: "data", Default: "pong", Doc: "The text to send back; `crash` makes the module fail."}},
		},
		Run: func(_ context.Context, call *module.Call) (*value.Dict, error) {
			if call.Str("data") == "crash" {
				const report = "Exception: boom"
				return value.DictOf("exception", report, "module_stdout", "", "module_stderr", report, "rc", 1),
					errors.New("MODULE FAILURE\nSee stdout/stderr for the exact error")
			}
			return value.DictOf("ping", call.Args.Get("data")), nil
		},
	}
}
