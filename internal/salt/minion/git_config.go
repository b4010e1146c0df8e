package minion

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
)

func gitConfigStates() map[string]*State {
	const refused = "password output_encoding"
	return map[string]*State{
		"git.config_set":   {Takes: "value multivar repo user global", Refuses: refused, Traits: trait.FileEdit, apply: setGitKey},
		"git.config_unset": {Takes: "value_regex all repo user global", Refuses: refused, Traits: trait.FileEdit, apply: unsetGitKeys},
	}
}

// gitConfig runs "git config" as the state's user. A key that is not set is no error.
func (t *task) gitConfig(args ...string) (string, error) {
	argv := []string{"git", "config", "--global"}
	if !t.flag("global") {
		if argv = []string{"git", "-C", t.text("repo"), "config", "--local"}; !t.flag("repo") {
			return "", errors.New("Non-global config options require the 'repo' argument to be set")
		}
	}
	vars, _, credential, err := command{host: t.host, arguments: arguments{value.DictOf("runas", t.text("user"))}}.identity()
	if err != nil {
		return "", err
	}
	asUser := func(cmd *exec.Cmd) { cmd.Env, cmd.SysProcAttr.Credential = vars, credential }
	result, err := process.Environment{Vars: vars, Dir: "/"}.RunAdjusted(t.ctx, "", asUser, append(argv, args...)...)
	if err == nil && result.Code != 0 && result.Stderr != "" {
		err = fmt.Errorf("git config failed: %s", strings.TrimSpace(result.Stderr))
	}
	return result.Stdout, err
}

func nullTerminated(text string) []string {
	return strings.Split(text, "\x00")[:strings.Count(text, "\x00")]
}

func setGitKey(t *task) error {
	if t.has("value") == t.has("multivar") {
		return errors.New("Only one of 'value' and 'multivar' is permitted")
	}
	wanted, shown := []string{t.text("value")}, "'"+t.text("value")+"'"
	if t.has("multivar") {
		if wanted = t.texts("multivar"); len(wanted) == 1 && wanted[0] == t.text("multivar") {
			wanted = strings.Split(wanted[0], ",")
		}
		shown = value.Repr(value.StringList(wanted))
	}
	listed, err := t.gitConfig("--null", "--get-all", "--", t.name)
	if err != nil {
		return err
	}
	present, key := nullTerminated(listed), pick(t.flag("global"), "Global key '", "'")+t.name+"'"
	if slices.Equal(present, wanted) {
		return t.done("%s is already set to %s", key, shown)
	}
	difference := value.DictOf("old", pick[value.Value](len(present) == 0, nil, value.StringList(present)), "new", wanted)
	for i, setting := range wanted {
		args := []string{pick(i == 0, "--replace-all", "--add"), "--", t.name, setting}
		if err := t.changeGitConfig(args); err != nil {
			return err
		}
	}
	t.changes = pick(t.test, difference, value.DictOf(t.name, difference))
	return t.changed("%s would be %s %s", "%s was %s %s", key, pick(len(present) == 0, "added as", "set to"), shown)
}

func (t *task) changeGitConfig(args []string) error {
	return change.Apply(t.ctx, change.Program(append([]string{"git", "config"}, args...)...), func() error {
		_, err := t.gitConfig(args...)
		return err
	})
}

func unsetGitKeys(t *task) error {
	var valuePattern []string
	if t.has("value_regex") {
		valuePattern = []string{t.text("value_regex")}
	}
	keyPattern := "^" + strings.TrimRight(strings.TrimLeft(t.name, "^"), "$") + "$"
	listed, err := t.gitConfig(append([]string{"--null", "--get-regexp", "--", keyPattern}, valuePattern...)...)
	if err != nil {
		return err
	}
	matches := &value.Dict{}
	for _, pair := range nullTerminated(listed) {
		key, setting, _ := strings.Cut(pair, "\n")
		if matches.Has(key) && !t.flag("all") {
			return fmt.Errorf("Multivar(s) matched by the key expression (set 'all' to True to force removal): %s", key)
		}
		matches.Set(key, append(AsList(matches.Get(key)), setting))
	}
	for _, key := range matches.Names() {
		if err := t.changeGitConfig(append([]string{"--unset-all", "--", key}, valuePattern...)); err != nil {
			return err
		}
		t.changes.Set(key, matches.Get(key))
	}
	if matches.Len() == 0 {
		return t.done("No matching keys are set")
	} else if t.test {
		return t.pending("%d key(s) would have value(s) unset", matches.Len())
	}
	return t.done("Value(s) successfully unset")
}
