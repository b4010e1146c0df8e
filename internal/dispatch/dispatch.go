// Package dispatch gives each request that an agent gets to the language that it is written in.
package dispatch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/grains"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/steps/node"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// NewHandler returns the agent's handler.
func NewHandler() wire.Handler {
	ansible, salt := modules.NewHandler(), minion.NewHandler()
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		if request.Op == grains.Op {
			return grains.Gather(ctx, facts.Host{Env: process.Environment{Vars: request.Env}})
		}
		if strings.HasPrefix(request.Op, node.Prefix) {
			return node.Handle(ctx, request)
		}
		if strings.HasPrefix(request.Op, minion.Prefix) {
			request.Env = append([]string{"PATH=" + servicePath(os.Getenv("PATH"))}, request.Env...)
			return salt(ctx, request)
		}
		return ansible(ctx, request)
	}
}

// servicePath completes a login's PATH with the folders that a minion has, as a service of systemd.
// Each goes before those that it comes before there.
func servicePath(login string) string {
	standard, path := []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}, filepath.SplitList(login)
	for i, dir := range standard {
		if slices.Contains(path, dir) {
			continue
		}
		at := slices.IndexFunc(path, func(other string) bool { return slices.Contains(standard[i:], other) })
		if at < 0 {
			at = len(path)
		}
		path = slices.Insert(path, at, dir)
	}
	return strings.Join(path, ":")
}
