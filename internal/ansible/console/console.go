// Package console reads the lines of ansible-console: those that change how tasks run, and those that are tasks.
package console

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Help lists the commands.
const Help = `MODULE ARGUMENTS      run a module, as in: file path=/tmp/x state=touch
!COMMAND              run a shell command; so does a line that starts with no module's name
cd PATTERN            choose the hosts
list, list groups     show the chosen hosts, or the inventory's groups
become, check, diff   followed by yes or no
become_user, become_method, remote_user, forks, timeout, verbosity   followed by a value
exit                  leave; so does Ctrl-D`

// State is what holds from one line to the next. The rest is in Settings.
type State struct {
	Settings *config.Config
	Pattern  string
	Check    bool
}

// Prompt shows the login, the pattern with its number of hosts, and the forks. It ends in # if tasks become root.
func (s *State) Prompt(login string, hosts int) string {
	if user := s.Settings.String("DEFAULT_REMOTE_USER"); user != "" {
		login = user
	}
	end := "$"
	if s.Settings.Bool("DEFAULT_BECOME") && s.Settings.String("DEFAULT_BECOME_USER") == "root" {
		end = "#"
	}
	return fmt.Sprintf("%s@%s (%d)[f:%d]%s ", login, s.Pattern, hosts, s.Settings.Int("DEFAULT_FORKS"), end)
}

// Set carries out a command that changes a setting, and reports whether it is one.
func (s *State) Set(command, argument string) (isSetting bool, err error) {
	name := map[string]string{
		"become": "DEFAULT_BECOME", "diff": "DIFF_ALWAYS", "become_user": "DEFAULT_BECOME_USER", "become_method": "DEFAULT_BECOME_METHOD",
		"remote_user": "DEFAULT_REMOTE_USER", "forks": "DEFAULT_FORKS", "serial": "DEFAULT_FORKS", "timeout": "TASK_TIMEOUT",
		"verbosity": "DEFAULT_VERBOSITY",
	}[command]
	if name == "" && command != "check" {
		return false, nil
	}
	if argument == "" {
		return true, fmt.Errorf("%s needs a value", command)
	}
	switch command {
	case "become", "diff", "check":
		isOn, isBool := module.ToBool(argument)
		if !isBool {
			return true, diag.Errorf(diag.Pos{}, "%s cannot be %s", command, value.Repr(argument)).WithHint("write yes or no")
		}
		if command == "check" {
			s.Check = isOn
			return true, nil
		}
	case "forks", "serial", "timeout", "verbosity":
		if n, err := strconv.Atoi(argument); err != nil || n < 0 || (n == 0 && name == "DEFAULT_FORKS") {
			return true, fmt.Errorf("%s cannot be %s", command, value.Repr(argument))
		}
	}
	return true, s.Settings.Override(name, argument)
}

// Task returns the module and the arguments that a line stands for.
func Task(line string, isModule func(name string) bool) (name, arguments string) {
	if command, isShell := strings.CutPrefix(line, "!"); isShell {
		return "shell", strings.TrimSpace(command)
	}
	if name, arguments = Split(line); isModule(name) {
		return name, arguments
	}
	return "shell", line
}

// Split parts a line's first word from the rest.
func Split(line string) (first, rest string) {
	end := strings.IndexAny(line+" ", " \t")
	return line[:end], strings.TrimSpace(line[end:])
}
