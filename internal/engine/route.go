package engine

import (
	"cmp"

	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
)

// Route says how a host is reached, and as whom the work is done there.
type Route struct {
	Target remote.Target
	Become remote.Become
	// OnlyLooks lets the route lead to the controller in a run that is confined to a lab.
	OnlyLooks bool
	// AsRoot is how to become root there. It is set only where a plan or a stored route may need that.
	AsRoot remote.Become
}

// stored leaves out the passwords.
func (r Route) stored() record.Route {
	t, b := r.Target, r.Become
	if t.Local {
		t = remote.Target{Local: true} // every local host is the same machine
	}
	return record.Route{
		Local: t.Local, Name: t.Name, Address: t.Address, Port: t.Port, User: t.User, KeyFile: t.KeyFile,
		LeadingSSHArgs: t.LeadingSSHArgs, SSHArgs: t.SSHArgs, SSHProgram: t.SSHProgram,
		SkipHostKeyCheck: t.SkipHostKeyCheck, Timeout: t.Timeout, TempDir: t.TempDir, Connection: t.Connection,
		BecomeMethod: b.Method, BecomeUser: b.User, BecomeProgram: b.Program, BecomeFlags: b.Flags,
	}
}

func storedRoute(r record.Route) Route {
	return Route{
		Target: remote.Target{
			Local: r.Local, Name: r.Name, Address: r.Address, Port: r.Port, User: r.User, KeyFile: r.KeyFile,
			LeadingSSHArgs: r.LeadingSSHArgs, SSHArgs: r.SSHArgs, SSHProgram: r.SSHProgram,
			SkipHostKeyCheck: r.SkipHostKeyCheck, Timeout: r.Timeout, TempDir: r.TempDir, Connection: r.Connection,
		},
		Become: remote.Become{Method: r.BecomeMethod, User: r.BecomeUser, Program: r.BecomeProgram, Flags: r.BecomeFlags},
	}
}

// Restore returns a route from a record. It takes what a record does not hold from an inventory, unless routeTo is nil.
func Restore(stored record.Route, routeTo RouteTo) (Route, error) {
	route := storedRoute(stored)
	if routeTo == nil {
		return route, nil
	}
	known, err := routeTo(cmp.Or(stored.Name, "localhost"))
	if !stored.Local {
		route.Target.Password, route.Target.Exec, route.Target.Connector = known.Target.Password, known.Target.Exec, known.Target.Connector
	}
	if route.Become != (remote.Become{}) {
		route.Become.Password, route.Become.Prompts, route.Become.Plugin = known.AsRoot.Password, known.AsRoot.Prompts, known.AsRoot.Plugin
	}
	return route, err
}

// needsInventory reports whether stored leaves out something that the route cannot do without.
func (r Route) needsInventory() bool {
	return r.Target.Password+r.Become.Password+r.Target.Connection != "" || r.Become.Plugin != nil
}

// RouteTo returns the way to a host of the inventory.
type RouteTo func(host string) (Route, error)
