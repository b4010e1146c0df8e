package action

import "github.com/slipway-project/slipway/internal/ansible/modules"

// Builtin returns an action for every module that does its work on a host.
func Builtin() []*Action {
	var actions []*Action
	for _, m := range modules.All() {
		actions = append(actions, &Action{Spec: m.Spec})
	}
	return actions
}
