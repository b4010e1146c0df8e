package minion

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/tool"
)

const localeList = "/etc/locale.gen"

func localeStates() map[string]*State {
	return map[string]*State{
		"locale.present": {Traits: trait.Repeatable, apply: wantLocale},
		"locale.system":  {Traits: trait.Repeatable, apply: wantSystemLocale},
	}
}

// locale is a name such as "de_DE.UTF-8@euro UTF-8", in its parts.
type locale struct{ place, codeset, modifier, charmap string }

func parseLocale(name string) (l locale) {
	name, l.charmap, _ = strings.Cut(name, " ")
	name, l.modifier, _ = strings.Cut(name, "@")
	l.place, l.codeset, _ = strings.Cut(name, ".")
	return l
}

// is allows for the C library's way of spelling a codeset, as "utf8".
func (l locale) is(other locale) bool {
	plain := func(l locale) string {
		return l.place + "." + strings.ReplaceAll(l.codeset, "-", "") + "@" + l.modifier
	}
	return strings.EqualFold(plain(l), plain(other))
}

func wantLocale(t *task) error {
	listed, err := tool.Read(t.ctx, t.env, "locale", "-a")
	if err != nil {
		return err
	}
	wanted := parseLocale(t.name)
	if slices.ContainsFunc(strings.Fields(listed.Stdout), func(name string) bool { return wanted.is(parseLocale(name)) }) {
		return t.done("Locale %s is already present", t.name)
	}
	return t.change(change.Program("locale-gen"), t.would("Locale %s needs to be generated", t.name), func() error {
		if err := t.generateLocale(wanted); err != nil {
			return err
		}
		t.changes.Set("locale", t.name)
		return t.done("Generated locale %s", t.name)
	})
}

func (t *task) generateLocale(wanted locale) error {
	if !tool.Exists(t.env, "locale-gen") {
		if !files.Exists("/usr/share/i18n/locales/" + wanted.place) {
			return fmt.Errorf("Failed to generate locale %s", t.name)
		}
		_, err := tool.Change(t.ctx, t.env, "localedef", "--force", "--quiet",
			"-i", wanted.place, "-f", wanted.codeset, wanted.place+"."+wanted.codeset)
		return err
	}
	supported := strings.Split(facts.Host{}.Read("/usr/share/i18n/SUPPORTED"), "\n")
	i := slices.IndexFunc(supported, func(line string) bool {
		return line == t.name || line == t.name+" "+wanted.codeset || isUbuntu() && wanted.is(parseLocale(line))
	})
	if i < 0 {
		return fmt.Errorf("Failed to generate locale %s", t.name)
	}
	err := t.editFile(localeList, func(text string) string {
		line := regexp.MustCompile(`(?m)^[ \t]*#?[ \t]*` + regexp.QuoteMeta(supported[i]) + `[ \t]*$`)
		if !line.MatchString(text) {
			return terminated(text) + supported[i] + "\n"
		}
		return line.ReplaceAllLiteralString(text, supported[i]+"\n") // Salt leaves an empty line
	})
	if err == nil {
		_, err = tool.Change(t.ctx, t.env, "locale-gen")
	}
	return err
}

func wantSystemLocale(t *task) error {
	path := pick(files.Exists("/etc/debian_version"), "/etc/default/locale", "/etc/locale.conf")
	settings := facts.Host{}.Settings(path)
	if settings["LANG"] == t.name {
		return t.done("System locale %s already set", t.name)
	}
	if !regexp.MustCompile(`^[\w.@-]+$`).MatchString(t.name) {
		return fmt.Errorf("Failed to set system locale to %s", t.name)
	}
	var err error
	if _, lacksSystemd := t.service("", t.arguments).systemd(); lacksSystemd != nil {
		err = t.editFile(path, func(text string) string { return files.WithVariable(text, "LANG", `"`+t.name+`"`) })
	} else {
		args := []string{"set-locale", "LANG=" + t.name}
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			if name == "LANGUAGE" || strings.HasPrefix(name, "LC_") && name != "LC_ALL" {
				args = append(args, name+"="+settings[name])
			}
		}
		_, err = tool.Change(t.ctx, t.env, "localectl", args...)
	}
	if err != nil {
		return fmt.Errorf("Failed to set system locale to %s: %w", t.name, err)
	}
	t.made("locale", t.name)
	return t.changed("System locale %s needs to be set", "Set system locale %s", t.name)
}
