package shadow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Serving answers the requests that are for a shadow, and leaves the others to handler.
func Serving(handler wire.Handler) wire.Handler {
	var opened atomic.Pointer[shadow]
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		s := opened.Load()
		switch {
		case request.Op == OpCompare:
			return compareReads(ctx, request.Args.GetString("reads"))
		case request.Op == OpOpen:
			size, _ := value.AsInt(request.Args.Get("size"))
			s, err := open(size, request.Args.Get("reads") == true)
			opened.Store(s)
			return &value.Dict{}, err
		case request.Op != OpReport && request.Shadow.User == "":
			return handler(ctx, request)
		case s == nil:
			return nil, errors.New("the shadow was lost with its connection, so the plan cannot go on here")
		case request.Op == OpReport:
			encoded, err := json.Marshal(s.report(ctx))
			return value.DictOf("report", string(encoded)), err
		}
		return s.run(ctx, request)
	}
}

// The roles that the agent's program takes on for a shadow, as "agent ROLE ARGUMENT".
const (
	keeperRole = "shadow-keeper"
	workerRole = "shadow-worker"
)

// IsRole reports whether the arguments after "agent" are for RunRole.
func IsRole(args []string) bool {
	return len(args) == 2 && (args[0] == keeperRole || args[0] == workerRole)
}

// RunRole is the whole life of a keeper or a worker. It returns the exit code.
func RunRole(args []string, newHandler func() wire.Handler) int {
	if args[0] == workerRole {
		return runWorker(args[1], newHandler)
	}
	if err := runKeeper(args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
