package functions

import (
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// extensionKinds are the kinds of custom Python that saltutil.sync_all copies to a minion.
const extensionKinds = "clouds beacons modules states sdb grains renderers returners output utils log_handlers executors " +
	"proxymodules engines thorium serializers matchers"

// minionFunctions look after a minion's own process. There is none, so most have nothing to do.
func minionFunctions() table {
	functions := table{
		"saltutil.sync_all": func(c *call) (value.Value, error) {
			synced := &value.Dict{}
			for kind := range strings.FieldsSeq(extensionKinds) {
				synced.Set(kind, value.NewList())
			}
			if c.options().GetString("file_client") == "local" { // only then does a minion compile its own pillar
				synced.Set("pillar", value.NewList())
			}
			return synced, nil
		},
		"test.get_opts": func(c *call) (value.Value, error) { return c.options(), c.bind("") },
		"test.kwarg":    unary("**", func(keywords *value.Dict) (value.Value, error) { return keywords, nil }),
		"test.arg_clean": binary("* **", func(args []value.Value, keywords *value.Dict) (value.Value, error) {
			return value.DictOf("args", value.Tuple(args), "kwargs", keywords), nil
		}),
		"test.exception": func(c *call) (value.Value, error) {
			message := "Test Exception"
			if err := c.bind("message?", &message); err != nil {
				return nil, err
			}
			return nil, value.Errorf("Exception", "%s", message)
		},
	}
	for kind := range strings.FieldsSeq(extensionKinds + " pillar") {
		functions["saltutil.sync_"+kind] = func(*call) (value.Value, error) { return value.NewList(), nil }
	}
	for name := range strings.FieldsSeq("refresh_pillar pillar_refresh refresh_grains refresh_modules refresh_beacons refresh_matchers clear_cache") {
		functions["saltutil."+name] = func(*call) (value.Value, error) { return true, nil }
	}
	for level, shown := range map[string]bool{"debug": false, "info": false, "warning": true, "error": true, "critical": true, "exception": true} {
		functions["log."+level] = func(c *call) (value.Value, error) {
			var message value.Value
			err := c.bind("message", &message)
			if err == nil && shown {
				c.minion.Warn(value.Str(message))
			}
			return true, err
		}
	}
	return functions
}
