package modules

import (
	"testing"

	"github.com/slipway-project/slipway/internal/host/account"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Check mode takes every decision and runs no tool, so this is safe on any machine.
func TestAccountChangesArePredicted(t *testing.T) {
	root, _ := new(account.Directory).UserByID(0)
	if _, found := (process.Environment{}).FindTool("usermod"); !found {
		t.Skip("needs the shadow tools")
	}
	predict := func(name string, args ...any) *value.Dict {
		return send(t, &wire.Request{Op: name, Args: value.DictOf(args...), Check: true})
	}
	expectKeys(t, predict("user", "name", root.Name, "uid", 0, "group", "0", "shell", root.Shell), "changed", false, "home", root.Home)
	expectKeys(t, predict("user", "name", root.Name, "shell", "/no/such/shell"), "changed", true, "shell", root.Shell)
	expectKeys(t, predict("user", "name", root.Name, "groups", "no-such-group"), "failed", true, "msg", "Group no-such-group does not exist")
	expectKeys(t, predict("user", "name", "no-such-user"), "changed", true)
	expectKeys(t, predict("user", "name", "no-such-user", "password", "x\nroot:y"), "failed", true, "msg", "must be a hash")
	expectKeys(t, predict("user", "name", "no-such-user", "state", "absent"), "changed", false)
	expectKeys(t, predict("group", "name", "no-such-group"), "changed", true)
	expectKeys(t, predict("group", "name", "root", "gid", 0), "changed", false, "gid", 0)
}
