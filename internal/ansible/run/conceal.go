package run

import (
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/value"
)

// concealArgs keeps the secrets among the arguments from being shown, here or by another task.
func (a *attempt) concealArgs() {
	for name, v := range a.args.All() {
		option := a.module.Option(value.Str(name))
		isFree := option == nil || (option.Choices == nil && option.Type != module.Path)
		isComputed := !value.Equal(v, a.x.task.Args.Get(value.Str(name))) || value.IsTemplate(a.x.task.Args.Get(value.Str(name)))
		if (option != nil && option.Secret) || (a.noLog && isFree && (isComputed || a.module.AnyOptions)) {
			a.x.Journal.Conceal(v)
		}
	}
}

func (a *attempt) concealResult() {
	if a.noLog || (a.module != nil && a.module.Name == "pause" && a.data.Get("echo") == false) {
		for _, key := range []string{"stdout", "content", "json", "user_input"} {
			a.x.Journal.Conceal(a.data.Get(key))
		}
	}
}
