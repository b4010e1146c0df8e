package states

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/params"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Functions returns the execution functions that run on a host, and test.*.
func Functions(renderer *render.Renderer) salt.Functions {
	all := testFunctions()
	maps.Copy(all, grainFunctions())
	maps.Copy(all, copyingFunctions(renderer))
	for _, name := range minion.FunctionNames() {
		all[name] = func(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
			return callAgent(ctx, on, name, call)
		}
	}
	all["cmd.script"] = func(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
		j := &job{Task: salt.Task{Minion: on, Chunk: &salt.Chunk{Env: salt.BaseEnv}}, renderer: renderer, args: call.Keywords.Copy()}
		if len(call.Args) > 0 {
			j.args.Set("source", call.Args[0])
		}
		if err := prepareScript(ctx, j); err != nil {
			return salt.Return{}, err
		}
		return callAgent(ctx, on, "cmd.script", call, j.uploads...)
	}
	return all
}

func callAgent(ctx context.Context, on salt.Minion, name string, call salt.Call, uploads ...wire.File) (salt.Return, error) {
	if call.Published && strings.HasPrefix(name, "cmd.") {
		if err := refuseCommandLists(ctx, on); err != nil {
			return salt.Return{}, err
		}
	}
	isPublished := call.Published || on.Options().Get("cmd_safe") == false
	args := value.DictOf("args", value.NewList(call.Args...), "keywords", call.Keywords.Copy(), "published", isPublished)
	reply, err := on.Request(ctx, &wire.Request{Op: minion.FunctionOp + name, Args: args, Files: uploads})
	if err != nil {
		return salt.Return{}, err
	}
	if reply.Has("error") {
		return salt.Return{}, value.Errorf(reply.GetString("kind"), "%s", reply.GetString("error"))
	}
	code, _ := value.AsIndex(reply.Get("code"))
	return salt.Return{Value: reply.Get("value"), Code: code}, nil
}

// refuseCommandLists refuses a pillar that forbids some commands, since Slipway would run them.
func refuseCommandLists(ctx context.Context, on salt.Minion) error {
	pillar, _ := on.Pillar(ctx) // as on Salt, a pillar that does not render stops no command
	for _, key := range []string{"cmd_blacklist_glob", "cmd_whitelist_glob"} {
		if value.Truthy(pillar.Get(key)) {
			return fmt.Errorf("the setting '%s', in the host's pillar, is not supported", key)
		}
	}
	return nil
}

func testFunctions() salt.Functions {
	constant := func(v value.Value) salt.Function {
		return func(_ context.Context, _ salt.Minion, call salt.Call) (salt.Return, error) {
			return salt.Return{Value: v}, bind(call, "")
		}
	}
	return salt.Functions{
		"test.true": constant(true), "test.false": constant(false), "test.version": constant(salt.Version),
		"test.echo": func(_ context.Context, _ salt.Minion, call salt.Call) (returned salt.Return, err error) {
			err = bind(call, "text", &returned.Value)
			return returned, err
		},
		"test.arg": func(_ context.Context, _ salt.Minion, call salt.Call) (salt.Return, error) {
			return salt.Return{Value: value.DictOf("args", value.NewList(call.Args...), "kwargs", call.Keywords.Copy())}, nil
		},
		"test.retcode": func(_ context.Context, _ salt.Minion, call salt.Call) (salt.Return, error) {
			returned := salt.Return{Value: true, Code: 42}
			err := bind(call, "code?", &returned.Code)
			return returned, err
		},
		"test.sleep": func(ctx context.Context, _ salt.Minion, call salt.Call) (salt.Return, error) {
			var seconds int
			if err := bind(call, "length", &seconds); err != nil {
				return salt.Return{}, err
			}
			select {
			case <-time.After(time.Duration(seconds) * time.Second):
			case <-ctx.Done():
			}
			return salt.Return{Value: true}, ctx.Err()
		},
	}
}

func bind(call salt.Call, signature string, targets ...any) error {
	return params.Bind(call.Function, call.Args, call.Keywords, signature, targets...)
}
