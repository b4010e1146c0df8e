package run

import (
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
)

// connectionVars reads a host's connection variables, which beat keywords, which beat settings.
type connectionVars struct {
	scope *templar.Scope
	*keywords
}

// first returns the first of the variables that is set, or else fallback.
func (c connectionVars) first(fallback string, names ...string) string {
	for _, name := range names {
		v, found, err := c.scope.Var(name)
		if c.note(err); found && v != nil && !isOmit(c.scope, v) {
			return value.Str(v)
		}
	}
	return fallback
}

func (c connectionVars) integer(fallback int, names ...string) int {
	text := c.first("", names...)
	if text == "" {
		return fallback
	}
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		c.invalid(names[len(names)-1], text, diag.Pos{}, "number")
	}
	return n
}

func (c connectionVars) boolean(fallback bool, names ...string) bool {
	text := c.first("", names...)
	if text == "" {
		return fallback
	}
	b, ok := module.ToBool(text)
	if !ok {
		c.invalid(names[len(names)-1], text, diag.Pos{}, "boolean")
	}
	return b
}

// route works out how to reach the host called name, whose variables scope holds, and as whom.
func (r *Runner) route(name string, scope *templar.Scope, k *keywords) (remote.Target, remote.Become, error) {
	c := connectionVars{scope, k}
	target := remote.Target{Local: true, Name: name}
	kind := c.first(k.text("connection", r.Config.String("DEFAULT_TRANSPORT")), "ansible_connection")
	switch module.ShortName(kind) {
	case "local":
	case "ssh", "smart", "paramiko", "paramiko_ssh":
		target = r.sshTarget(name, c)
	default:
		k.note(diag.Errorf(diag.Pos{}, "the connection plugin '%s' was not found", kind).WithHint("Slipway connects by ssh or local"))
	}
	become := r.become(c, target, r.Config.Bool("DEFAULT_BECOME"))
	if k.err == nil && r.Redirect != nil && !target.Local {
		target, k.err = r.Redirect(target)
	}
	return target, become, k.err
}

func (r *Runner) sshTarget(name string, c connectionVars) remote.Target {
	setting := r.Config.String
	target := remote.Target{
		Name:           name,
		Address:        c.first(name, "ansible_ssh_host", "ansible_host"),
		Port:           c.integer(int(c.number("port", float64(r.Config.Int("DEFAULT_REMOTE_PORT")))), "ansible_ssh_port", "ansible_port"),
		User:           c.first(c.text("remote_user", setting("DEFAULT_REMOTE_USER")), "ansible_ssh_user", "ansible_user"),
		Password:       c.first(r.Password, "ansible_ssh_password", "ansible_ssh_pass", "ansible_password"),
		KeyFile:        config.ExpandHome(c.first(setting("DEFAULT_PRIVATE_KEY_FILE"), "ansible_ssh_private_key_file", "ansible_private_key_file")),
		LeadingSSHArgs: c.first(setting("SSH_ARGS"), "ansible_ssh_args"),
		SSHArgs: strings.TrimSpace(c.first(setting("SSH_COMMON_ARGS"), "ansible_ssh_common_args") + " " +
			c.first(setting("SSH_EXTRA_ARGS"), "ansible_ssh_extra_args")),
		NoTerminal:       !c.boolean(r.Config.Bool("SSH_USETTY"), "ansible_ssh_use_tty"),
		SSHProgram:       c.first(setting("SSH_EXECUTABLE"), "ansible_ssh_executable"),
		SkipHostKeyCheck: !c.boolean(r.Config.Bool("HOST_KEY_CHECKING"), "ansible_ssh_host_key_checking", "ansible_host_key_checking"),
		Timeout:          time.Duration(c.integer(r.Config.Int("DEFAULT_TIMEOUT"), "ansible_ssh_timeout", "ansible_timeout")) * time.Second,
		Retries:          c.integer(r.Config.Int("SSH_RETRIES"), "ansible_ssh_retries"),
		TempDir:          c.first(setting("REMOTE_TMP"), "ansible_remote_tmp"),
	}
	if target.SSHProgram == "ssh" {
		target.SSHProgram = ""
	}
	return target
}

func (r *Runner) become(c connectionVars, target remote.Target, byDefault bool) remote.Become {
	if !c.boolean(c.flag("become", byDefault), "ansible_become", "ansible_sudo") {
		return remote.Become{}
	}
	setting := func(keyword string) string {
		return c.text(keyword, r.Config.String("DEFAULT_"+strings.ToUpper(keyword)))
	}
	method := module.ShortName(c.first(setting("become_method"), "ansible_become_method"))
	own := "ansible_" + method
	password := r.BecomePassword
	if password == "" {
		password = r.Config.String("BECOME_PASSWORD")
	}
	become := remote.Become{
		Method:   method,
		User:     c.first(setting("become_user"), own+"_user", "ansible_become_user"),
		Password: c.first(password, own+"_pass", "ansible_become_pass", "ansible_become_password"),
		Program:  c.first(setting("become_exe"), own+"_exe", "ansible_become_exe"),
		Flags:    c.first(setting("become_flags"), own+"_flags", "ansible_become_flags"),
	}
	if become.User == loginUser(target) && !r.Config.Bool("BECOME_ALLOW_SAME_USER") {
		return remote.Become{}
	}
	return become
}

func loginUser(target remote.Target) string {
	if !target.Local {
		return target.User
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return os.Getenv("USER")
}

// synonyms are the pairs of names that a connection variable has. A task sees it under both.
func synonyms() [][2]string {
	return [][2]string{
		{"ansible_host", "ansible_ssh_host"}, {"ansible_user", "ansible_ssh_user"}, {"ansible_port", "ansible_ssh_port"},
		{"ansible_password", "ansible_ssh_pass"}, {"ansible_private_key_file", "ansible_ssh_private_key_file"},
		{"ansible_timeout", "ansible_ssh_timeout"}, {"ansible_pipelining", "ansible_ssh_pipelining"},
	}
}

// underOtherName returns the connection variable that vars has under name's synonym.
func underOtherName(vars templar.Vars, name string) (value.Value, bool, error) {
	if strings.HasPrefix(name, "ansible_") {
		for _, pair := range synonyms() {
			if at := slices.Index(pair[:], name); at >= 0 {
				return vars.Raw(pair[1-at])
			}
		}
	}
	return nil, false, nil
}

// connectionDefaults gives templates ansible_host and its kind where the inventory does not.
func (r *Runner) connectionDefaults(hostName string, frame *playbook.Frame) func(string) (value.Value, bool) {
	keyword := func(name, setting string) (value.Value, bool) {
		if given := frame.Setting(name); given != nil && !value.IsTemplate(given.Value) {
			return given.Value, true
		}
		return r.Config.Value(setting), r.Config.Value(setting) != nil
	}
	return func(name string) (value.Value, bool) {
		switch name {
		case "ansible_host", "ansible_ssh_host":
			return hostName, true
		case "ansible_connection":
			return keyword("connection", "DEFAULT_TRANSPORT")
		case "ansible_user", "ansible_ssh_user":
			return keyword("remote_user", "DEFAULT_REMOTE_USER")
		case "ansible_port", "ansible_ssh_port":
			return keyword("port", "DEFAULT_REMOTE_PORT")
		case "ansible_private_key_file", "ansible_ssh_private_key_file":
			return keyword("", "DEFAULT_PRIVATE_KEY_FILE")
		case "ansible_timeout", "ansible_ssh_timeout":
			return keyword("", "DEFAULT_TIMEOUT")
		case "ansible_shell_executable":
			return keyword("", "DEFAULT_EXECUTABLE")
		}
		return nil, false
	}
}
