package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

func (a *analysis) judgeModule(t *playbook.Task, s site) {
	type use struct {
		pos   diag.Pos
		reach reach
	}
	m, written := t.Module, value.Str(t.Action)
	switch {
	case m == nil || (t.Pos.Line > 0 && !a.isFirst(use{t.Pos, s.reach})):
	case m.Unknown:
		f := check.FromError(check.UnknownModule, check.Error, m.Unsupported)
		f.Message, f.Token = fmt.Sprintf("there is no module '%s'", written), written
		if collection := a.absentCollection(written); collection != "" {
			f.Message, f.Hint, f.Nearest = fmt.Sprintf("the module '%s' needs a collection that is not installed", written), installHint(collection), ""
		} else if cause := diag.Locate(m.Unsupported).Message; !strings.HasPrefix(cause, "couldn't resolve") {
			f.Message = cause
		}
		a.add(s, f)
	case m.Unsupported != nil:
		a.add(s, check.FromError(check.Unsupported, check.ErrorIf(s.reach == certain), diag.At(t.Pos, m.Unsupported)))
	case m.File == "":
		a.judgeOptions(t, s)
	default:
		a.judgeForeignModule(m, written, t.Pos, s)
	}
}

func needOnHost(file string) string {
	if strings.HasSuffix(file, ".py") {
		return "it needs Python on the host"
	}
	return "it needs its own interpreter on the host"
}

// absentCollection returns the collection that a full name is in, if that is not installed.
func (a *analysis) absentCollection(name string) string {
	if !plugins.IsQualified(name) {
		return ""
	}
	collection, _ := plugins.Split(name)
	if isOneOf(collection, " ansible.builtin ansible.legacy ") || a.Loader.Plugins.CollectionDir(collection, "") != "" {
		return ""
	}
	return collection
}

func installHint(collection string) string {
	return "check the spelling, or run 'slipway galaxy collection install " + collection + "'"
}

func (a *analysis) judgeOptions(t *playbook.Task, s site) {
	spec := &t.Module.Spec
	if spec.AnyOptions {
		return
	}
	mistake := func(name string, err error) check.Finding {
		return check.FromError(check.BadOption, check.Error, diag.At(t.ArgPos(name), err))
	}
	isComplete := t.ArgsFrom == nil && len(t.DefaultsFor(spec.Name)) == 0
	for _, name := range t.Args.Names() {
		given := t.Args.Get(name)
		if err := spec.CheckNames(value.DictOf(name, nil)); err != nil {
			f := mistake(name, err)
			f.Message, isComplete = fmt.Sprintf("%s has no option '%s'", spec.Name, name), false
			if f.Hint == "" {
				f.Hint = "'slipway doc " + spec.Name + "' lists them"
			}
			// An option that renders to omit is never seen.
			f.Severity = check.ErrorIf(!value.IsTemplate(given) || !strings.Contains(value.Str(given), "omit"))
			a.add(s, f)
		} else if option := spec.Option(name); option != nil && isRefused(option, given) {
			err := diag.Errorf(t.ArgPos(name), "the option '%s' of %s is not supported", name, spec.Name).WithToken(name)
			a.add(s, check.FromError(check.Unsupported, check.ErrorIf(s.reach == certain && !value.IsTemplate(given)), err))
		} else if text, isPlain := given.(string); isPlain && text != "" && spec.Option(name) != nil && spec.Option(name).Choices != nil {
			if _, err := spec.Option(name).Convert(text); err != nil {
				a.add(s, mistake(name, err))
			}
		}
	}
	for _, option := range spec.Options {
		if isComplete && option.Required && option.Default == nil && !t.Args.Has(option.Name) && !slices.ContainsFunc(option.Aliases, t.Args.Has) {
			f := mistake(option.Name, fmt.Errorf("%s needs the option '%s'", spec.Name, option.Name))
			f.NamesOnly = true
			a.add(s, f)
		}
	}
}

// isRefused reports whether a module would refuse an option for having that value, which may be a template.
func isRefused(option *module.Option, given value.Value) bool {
	if !strings.HasPrefix(option.Doc, "Not supported") {
		return false
	}
	converted, err := option.Convert(given)
	return value.IsTemplate(given) || (err == nil && value.Truthy(converted))
}
