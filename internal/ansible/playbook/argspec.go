package playbook

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// addValidation puts first in the play the task that validate_argspec asks for, if it asks for one.
func (l *Loader) addValidation(p *Play) error {
	name, err := l.specName(p)
	if name == "" || err != nil {
		return err
	}
	path, err := l.metaFile(p)
	if err != nil {
		return err
	}
	meta, err := l.Files.Load(path)
	if err != nil {
		return err
	}
	options := meta.Get("argument_specs").Get(name).Get("options")
	if !options.IsDict() {
		return diag.Errorf(p.Setting("validate_argspec").Pos, "No argument spec named '%s' in %s.", name, path).
			WithHint("the least that it needs is argument_specs: {%s: {options: {}}}", name)
	}
	context := value.DictOf("type", "play", "name", name, "argument_spec_name", name, "path", path)
	definition := value.DictOf("name", "Validating arguments against arg spec "+name,
		"ansible.builtin.validate_argument_spec", value.DictOf("argument_spec", options.Value, "validate_args_context", context))
	if len(p.Tags) == 0 {
		definition.Set("tags", "always")
	}
	task, err := l.newTask(p.Frame, yaml.NodeOf(definition, p.Pos), false)
	if err == nil {
		p.Validation = task
		p.Sections[0] = slices.Insert(p.Sections[0], 0, Step(task))
	}
	return err
}

// specName returns the name of the play's argument spec, or "" if it is not to be checked.
func (l *Loader) specName(p *Play) (string, error) {
	setting := p.Setting("validate_argspec")
	if setting == nil {
		return "", nil
	}
	if err := l.needs(rules.PlayArgumentSpecs, "validate_argspec", setting.Pos); err != nil {
		return "", err
	}
	wanted, err := l.Render(p.Frame, setting.Value)
	if err != nil {
		return "", fmt.Errorf("Error processing keyword 'validate_argspec': %w", err)
	}
	omit, _ := l.Render(p.Frame, datafile.Mark("{{ omit }}", setting.Pos)) // it is always defined
	if wanted == true {
		if wanted, err = l.Render(p.Frame, p.Name); err != nil {
			return "", fmt.Errorf("Error processing keyword 'name': %w", err)
		}
		if !value.Truthy(wanted) || value.Equal(wanted, omit) {
			message := "A play name is required when validate_argspec is True. Alternatively, set validate_argspec to the name of an argument spec."
			if _, err := l.metaFile(p); err != nil {
				message += " " + err.Error()
			}
			return "", diag.Errorf(setting.Pos, "%s", message)
		}
	}
	if wanted == false || value.Equal(wanted, omit) {
		return "", nil
	}
	name, isText := value.AsString(wanted)
	if !isText {
		return "", diag.Errorf(setting.Pos, "validate_argspec must be a boolean or string, not %s", value.TypeName(wanted))
	}
	return name, nil
}

// metaFile finds site.meta.yml beside site.yml.
func (l *Loader) metaFile(p *Play) (string, error) {
	stem := p.Pos.File
	if extension := filepath.Ext(stem); slices.Contains(l.Files.Extensions, extension) {
		stem = strings.TrimSuffix(stem, extension)
	}
	var tried []string
	for _, extension := range append(slices.Clone(l.Files.Extensions), "") {
		path := stem + ".meta" + extension
		if datafile.IsFile(path) {
			return path, nil
		}
		tried = append(tried, path)
	}
	return "", diag.Errorf(p.Pos, "A playbook meta file is required. Considered:\n  - %s", strings.Join(tried, "\n  - "))
}
