package modules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

func debconfModule() *module.Module {
	return define(module.Spec{
		Name: "debconf", Summary: "Read or set the answers to a Debian package's questions.", CheckMode: true,
		Traits: trait.FileEdit,
		Options: []module.Option{
			{Name: "name", Aliases: []string{"pkg"}, Required: true, Doc: "The package."},
			{Name: "question", Aliases: []string{"selection", "setting"}, Doc: "The question. Without one, the answers are only read."},
			{Name: "vtype", Choices: []string{"boolean", "error", "multiselect", "note", "password", "seen", "select", "string", "text", "title"}, Doc: "The answer's type."},
			{Name: "value", Aliases: []string{"answer"}, Type: module.Raw, Doc: "The answer; for `multiselect` it may be a list."},
			switchOption("unseen", false, "Do not mark the question as seen."),
		},
		RequiredTogether: [][]string{{"question", "vtype", "value"}},
	}, runDebconf)
}

func runDebconf(t *task) (*value.Dict, error) {
	debconf := packages.Debconf{Host: t.packageHost(), Package: t.Str("name")}
	answers, err := debconf.Answers(t.ctx)
	if err != nil {
		return nil, err
	}
	previous := &value.Dict{}
	for _, answer := range answers {
		previous.Set(answer[0], answer[1])
	}
	unchanged := value.DictOf("changed", false, "msg", "", "current", previous)
	if !t.Has("question") {
		return unchanged, nil
	} else if !t.Has("vtype") || !t.Has("value") {
		return nil, errors.New("when supplying a question you must supply a valid vtype and value")
	}
	question, kind := t.Str("question"), t.Str("vtype")
	want, have := value.Str(t.Args.Get("value")), previous.GetString(question)
	switch _, isList := value.AsSlice(t.Args.Get("value")); {
	case kind == "boolean":
		want, have = strings.ToLower(want), strings.ToLower(have)
	case kind == "multiselect" && isList:
		chosen := strings.Split(have, ",")
		for i := range chosen {
			chosen[i] = strings.TrimSpace(chosen[i])
		}
		given, _ := value.AsSlice(t.Args.Get("value"))
		if at := slices.IndexFunc(given, func(item value.Value) bool { _, isText := value.AsString(item); return !isText }); at >= 0 {
			return nil, fmt.Errorf("Invalid value provided for 'multiselect': %s is not text", value.Repr(given[at]))
		}
		items := t.Strings("value")
		if previous.Has(question) {
			slices.Sort(items)
		}
		want, have = strings.Join(items, ", "), strings.Join(slices.Sorted(slices.Values(chosen)), ", ")
	case kind == "password" && previous.Has(question):
		if have, err = debconf.Password(t.ctx, question); err != nil {
			return nil, err
		}
	}
	if previous.Has(question) && want == have {
		return unchanged, nil
	} else if err := debconf.Set(t.ctx, question, kind, want, !t.Bool("unseen")); err != nil {
		return nil, err
	}
	if previous.Has(question) {
		previous = value.DictOf(question, previous.Get(question))
	} else {
		previous.Set(question, "")
	}
	diff := &value.Dict{}
	if t.Diff {
		diff = value.DictOf("before", previous, "after", previous.Copy())
		diff.GetDict("after").Set(question, want)
	}
	return value.DictOf("changed", true, "msg", "", "current", value.DictOf(question, want), "previous", previous, "diff", diff), nil
}
