package minion

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// AliasesFile is the argument in which the controller passes the setting aliases.file.
const AliasesFile = "_aliases_file"

// These states are not safe to repeat: a second try would not run newaliases.
func aliasStates() map[string]*State {
	return map[string]*State{
		"alias.present": {Takes: "target", Traits: trait.Gentle, apply: wantAlias},
		"alias.absent":  {Traits: trait.Gentle, apply: wantNoAlias},
	}
}

func wantAlias(t *task) error {
	target := strings.Join(t.texts("target"), ", ")
	if target == "" || t.name == "" || strings.ContainsAny(t.name+target, "\r\n") {
		return errors.New("an alias needs a name and a target, each of one line")
	}
	if isChanged, err := t.setAlias(target); err != nil {
		return err
	} else if !isChanged {
		return t.done("Alias %s already present", t.name)
	}
	return t.changed("Alias %s -> %s is set to be added", "Set email alias %s -> %s", t.name, t.text("target"))
}

func wantNoAlias(t *task) error {
	if isChanged, err := t.setAlias(""); err != nil {
		return err
	} else if !isChanged {
		return t.done("Alias %s already absent", t.name)
	}
	return t.changed("Alias %s is set to be removed", "Removed alias %s", t.name)
}

// setAlias gives the alias one entry, or none if target is empty. As in Salt, that leaves one space after each alias's colon.
func (t *task) setAlias(target string) (isChanged bool, _ error) {
	path := files.RealPath(t.textOr(AliasesFile, "/etc/aliases"))
	entry := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(t.name) + `[ \t]*:[ \t]*(.*?)([ \t]+#.*)?((?:\n[ \t]+\S.*)*)$\n?`)
	err := t.editFile(path, func(text string) string {
		found := entry.FindAllStringSubmatch(text, -1)
		var present []string
		for _, parts := range found {
			present = append(present, strings.Join(strings.Fields(parts[1]+parts[3]), " "))
		}
		wanted := pick(target == "", nil, []string{strings.Join(strings.Fields(target), " ")})
		if isChanged = !slices.Equal(present, wanted); !isChanged {
			return text
		}
		text = regexp.MustCompile(`(?m)^([^\s:#][^:#\n]*):[ \t]*([^\s#])`).ReplaceAllString(text, "$1: $2")
		if found == nil {
			return terminated(text) + t.name + ": " + target + "\n"
		}
		line := pick(target == "", "", t.name+": "+target+found[0][2]+"\n")
		return entry.ReplaceAllStringFunc(text, func(string) (first string) {
			first, line = line, ""
			return first
		})
	})
	if err != nil || !isChanged {
		return false, err
	}
	if t.made("alias", t.name); tool.Exists(t.env, "newaliases") {
		if _, err := tool.Change(t.ctx, t.env, "newaliases"); err != nil {
			t.warn(err) // Salt goes on
		}
	}
	return true, nil
}
