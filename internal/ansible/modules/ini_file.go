package modules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/ini"
	"github.com/slipway-project/slipway/internal/value"
)

func iniFileModule() *module.Module {
	return define(module.Spec{
		Name: "ini_file", Collection: generalCollection, Summary: "Set or remove an option or a section of an INI file.", CheckMode: true,
		Traits:            trait.FileEdit | trait.PlainFileWork,
		MutuallyExclusive: [][]string{{"value", "values"}},
		Options: FileOptions(
			module.Option{Name: "path", Aliases: []string{"dest"}, Type: module.Path, Required: true, Doc: "The file."},
			module.Option{Name: "section", Doc: "The section; without one, the lines before the first."},
			module.Option{Name: "section_has_values", Type: module.List, Elements: module.Dict, Doc: "Picks among sections of one name: each item has an `option`, and maybe a `value` or `values`."},
			module.Option{Name: "option", Doc: "The option; without one, the task is about the whole section."},
			module.Option{Name: "value", Doc: "Its value."},
			module.Option{Name: "values", Type: module.List, Elements: module.Str, Doc: "Its values, one to a line."},
			module.Option{Name: "state", Default: "present", Choices: []string{"absent", "present"}, Doc: "Whether it should be there."},
			module.Option{Name: "exclusive", Type: module.Bool, Default: true, Doc: "Remove the option's other values."},
			module.Option{Name: "no_extra_spaces", Type: module.Bool, Default: false, Doc: "Write `a=b`, not `a = b`."},
			module.Option{Name: "ignore_spaces", Type: module.Bool, Default: false, Doc: "Keep a line that differs only in the spaces around `=`."},
			module.Option{Name: "allow_no_value", Type: module.Bool, Default: false, Doc: "Allow an option without `=`."},
			module.Option{Name: "modify_inactive_option", Type: module.Bool, Default: true, Doc: "Reuse a line that has the option as a comment."},
			module.Option{Name: "create", Type: module.Bool, Default: true, Doc: "Create the file if it is missing."},
			module.Option{Name: "follow", Type: module.Bool, Default: false, Doc: "Edit what a link leads to, instead of replacing the link."},
			backupOption(),
		),
	}, describing(runINIFile))
}

func iniValues(args *value.Dict) (values []string) {
	if single := args.Get("value"); single != nil {
		return []string{value.Str(single)}
	}
	items, _ := value.AsSlice(args.Get("values"))
	for _, item := range items {
		if text := value.Str(item); item != nil && !slices.Contains(values, text) {
			values = append(values, text)
		}
	}
	return values
}

func (t *task) iniEdit() (*ini.Edit, error) {
	edit := &ini.Edit{
		Section:       t.Str("section"),
		Setting:       ini.NewSetting(t.Str("option"), iniValues(t.Args)),
		Equals:        eitherWord(t.Bool("no_extra_spaces"), "=", " = "),
		Remove:        t.Str("state") == "absent",
		Exclusive:     t.Bool("exclusive"),
		AllowBare:     t.Bool("allow_no_value"),
		IgnoreSpaces:  t.Bool("ignore_spaces"),
		ReuseComments: t.Bool("modify_inactive_option"),
	}
	if !edit.Remove && !edit.AllowBare && iniValues(t.Args) == nil {
		return nil, errors.New("Parameter 'value(s)' must be defined if state=present and allow_no_value=False.")
	}
	conditions, err := t.subOptions("section_has_values", module.Spec{
		MutuallyExclusive: [][]string{{"value", "values"}},
		Options:           []module.Option{{Name: "option", Required: true}, {Name: "value"}, {Name: "values", Type: module.List, Elements: module.Str}},
	})
	for _, condition := range conditions {
		edit.Conditions = append(edit.Conditions, ini.NewSetting(condition.GetString("option"), iniValues(condition)))
	}
	return edit, err
}

func runINIFile(t *task) (*value.Dict, error) {
	edit, err := t.iniEdit()
	if err != nil {
		return nil, err
	}
	want, err := t.attributes()
	if err != nil {
		return nil, err
	}
	name, path := t.Str("path"), t.at(t.Str("path"))
	if t.Bool("follow") {
		path = files.RealPath(path)
	}
	if dir, _ := files.Split(path); !files.Exists(path) {
		if !t.Bool("create") {
			return nil, withKeys(fmt.Errorf("Destination %s does not exist!", name), "rc", 257)
		}
		if _, _, err := t.disk.MakeDirs(t.ctx, dir, files.Attributes{}); err != nil {
			return nil, err
		}
	}
	defer files.LockEdits(t.ctx, path)()
	before, err := files.ReadSettings(path)
	if err != nil {
		return nil, err
	}
	before = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(before, "\ufeff"))
	after, outcome, err := edit.Apply(before)
	if err != nil {
		return nil, err
	}
	changed := outcome != ini.Unchanged || (before != "" && after != before)
	diff := value.DictOf("before", "", "after", "", "before_header", name+" (content)", "after_header", name+" (content)")
	if t.Diff {
		diff.Update(value.DictOf("before", before, "after", after))
	}
	result := value.DictOf("changed", changed, "diff", diff, "msg", string(outcome), "path", name)
	var done files.Replaced
	if changed {
		done, err = t.disk.Put(t.ctx, path, t.replacement(want, files.FromText(after)))
		if t.Bool("backup") && !t.Check {
			result.Set("backup_file", done.Backup)
		}
	} else if files.Exists(path) {
		done.Changes, err = t.setAttributes(path, want)
		result.Set("changed", len(done.Changes) > 0)
		if t.Check { // Ansible's prediction leaves the attributes out
			result.Set("changed", false)
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}
