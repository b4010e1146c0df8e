package minion

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

func iniStates() map[string]*State {
	state := func(more string, edit func(*iniEdit) error) *State {
		apply := func(t *task) error { return t.editINI(edit) }
		return &State{Takes: "sections separator " + more, Traits: trait.FileEdit, apply: apply}
	}
	return map[string]*State{
		"ini.options_present": state("strict", wantOptions), "ini.options_absent": state("", wantNoOptions),
		"ini.sections_present": state("", wantSections), "ini.sections_absent": state("", wantNoSections),
	}
}

// iniEdit is one state's work on a file. Under test=True its notes are the comment.
type iniEdit struct {
	*task
	file  *iniFile
	notes string
}

func (e *iniEdit) note(format string, args ...any) { e.notes += fmt.Sprintf(format, args...) + ".\n" }

func (t *task) editINI(edit func(*iniEdit) error) error {
	defer files.LockEdits(t.ctx, t.name)()
	text, err := files.ReadSettings(t.name)
	if err != nil {
		return err
	}
	e := &iniEdit{task: t, file: parseINI(text, t.textOr("separator", "="))}
	if err := edit(e); err != nil {
		t.changes.Clear()
		return err
	}
	if t.changes.Len() == 0 {
		return t.done("%s", pick(t.test, cmp.Or(e.notes, "No changes detected."), cmp.Or(t.comment, "No anomaly detected")))
	}
	if err = t.disk.WriteSettings(t.ctx, t.name, e.file.String()); err != nil || t.test {
		t.changes.Clear()
	}
	return cmp.Or(err, t.changed("%s", "%s", pick(t.test, e.notes, "Changes take effect")))
}

func inSection(name string) string { return pick(name == "", "", " in section "+name) }

func wantOptions(e *iniEdit) error {
	sections := e.args.GetDict("sections")
	if sections == nil && e.flag("sections") {
		return errors.New("'sections' must be a dictionary")
	}
	top := &value.Dict{}
	for name, body := range sections.All() {
		if _, isSection := body.(*value.Dict); !isSection {
			top.Set(name, body)
		}
	}
	if sections.Len() > 0 {
		e.changes.Update(e.setOptions("", top))
	}
	for key, body := range sections.All() {
		options, isSection := body.(*value.Dict)
		if !isSection {
			continue
		}
		name := value.Str(key)
		isNew := e.file.options(name) == nil
		if changes := e.setOptions(name, options); isNew {
			e.changes.Set(name, value.DictOf("before", nil, "after", e.file.options(name)))
		} else if changes.Len() > 0 {
			e.changes.Set(name, changes)
		}
	}
	return nil
}

// setOptions returns the changes to one section.
func (e *iniEdit) setOptions(section string, wanted *value.Dict) *value.Dict {
	e.file.section(section)
	present, changes := e.file.options(section), &value.Dict{}
	for _, key := range present.Names() {
		if e.flag("strict") && !slices.Contains(wanted.Names(), key) {
			e.file.remove(section, key)
			e.note("%s key %s%s", pick(section == "", "Removed", "Deleted"), key, inSection(section))
			changes.Set(key, value.DictOf("before", present.Get(key), "after", nil))
		}
	}
	for name, given := range wanted.All() {
		key, setting := value.Str(name), value.Str(given)
		if present.Get(key) == setting {
			e.note("Unchanged key %s%s", key, inSection(section))
			continue
		}
		e.file.set(section, key, setting)
		e.note("Changed key %s%s", key, inSection(section))
		changes.Set(key, value.DictOf("before", present.Get(key), "after", setting))
	}
	return changes
}

func wantNoOptions(e *iniEdit) error {
	sections := e.args.GetDict("sections")
	for _, section := range sections.Names() {
		keys, isList := value.AsSlice(sections.Get(section))
		if !isList {
			return fmt.Errorf("only a list of options is supported for the section '%s'", section)
		}
		removed := &value.Dict{}
		for _, key := range textsOf(keys) {
			if setting, found := e.file.options(section).Find(key); found {
				e.file.remove(section, key)
				e.note("Deleted key %s%s", key, inSection(section))
				removed.Set(key, setting)
			} else {
				e.note("Key %s%s does not exist", key, inSection(section))
			}
		}
		if removed.Len() > 0 {
			e.changes.Set(section, removed)
		}
	}
	return nil
}

func (e *iniEdit) sectionNames() []string {
	if byName := e.args.GetDict("sections"); byName != nil {
		return byName.Names()
	}
	return slices.DeleteFunc(e.texts("sections"), func(name string) bool { return name == "" })
}

func wantSections(e *iniEdit) error {
	e.comment = "Changes take effect" // Salt says so even if there are none
	for _, name := range e.sectionNames() {
		if e.file.options(name) != nil {
			e.note("Section unchanged %s", name)
			continue
		}
		e.file.section(name)
		e.note("Created new section %s", name)
		e.changes.Set(name, value.DictOf("before", nil, "after", &value.Dict{}))
	}
	return nil
}

func wantNoSections(e *iniEdit) error {
	for _, name := range e.sectionNames() {
		options := e.file.options(name)
		if options == nil {
			e.note("Section %s does not exist", name)
			continue
		}
		e.file.sections = slices.DeleteFunc(e.file.sections, func(s *iniSection) bool { return s.name == name })
		e.note("Deleted section %s", name)
		e.changes.Set(name, options)
	}
	return nil
}
