package reach

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
)

// Vars reads a host's connection variables, which beat keywords, which beat settings.
type Vars struct {
	Host *templar.Scope
	*keyword.Reader
}

// First returns the first of the variables that is set, or else fallback.
func (c Vars) First(fallback string, names ...string) string {
	for _, name := range names {
		v, found, err := c.Host.Var(name)
		if c.Note(err); found && v != nil && !keyword.IsOmit(c.Host, v) {
			return value.Str(v)
		}
	}
	return fallback
}

func (c Vars) integer(fallback int, names ...string) int {
	text := c.First("", names...)
	if text == "" {
		return fallback
	}
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		c.Invalid(names[len(names)-1], text, diag.Pos{}, "number")
	}
	return n
}

func (c Vars) boolean(fallback bool, names ...string) bool {
	text := c.First("", names...)
	if text == "" {
		return fallback
	}
	b, ok := module.ToBool(text)
	if !ok {
		c.Invalid(names[len(names)-1], text, diag.Pos{}, "boolean")
	}
	return b
}

// Route works out how to reach the host called name, and as whom.
func (inv *Inventory) Route(name string, c Vars) (engine.Route, error) {
	return inv.route(name, c, false)
}

// route becomes root over SSH if asRoot is set, unless the inventory or the settings say otherwise.
func (inv *Inventory) route(name string, c Vars, asRoot bool) (engine.Route, error) {
	target := remote.Target{Local: true, Name: name}
	kind := c.First(c.Text("connection", inv.Config.String("DEFAULT_TRANSPORT")), "ansible_connection")
	switch found := inv.locate(plugins.Connection, kind, c); {
	case found.File != "":
		target = inv.pluginTarget(found, name, c)
	case found.Name == "local" || found.Name == "":
	case slices.Contains([]string{"ssh", "smart", "paramiko", "paramiko_ssh"}, found.Name):
		target = inv.sshTarget(name, c)
	default:
		target = inv.programTarget(found.Name, name, c)
	}
	becomes := inv.Config.Bool("DEFAULT_BECOME") || (asRoot && target.IsOverSSH() && !inv.Config.IsSet("DEFAULT_BECOME"))
	become := inv.become(c, target, becomes)
	var asRootThere remote.Become
	if inv.WantsRoot {
		if asRootThere = inv.becomeAs("root", c, target); asRootThere.StartsLoginShell() {
			asRootThere.Flags = "" // such an agent does not stay
		}
	}
	if c.Err != nil {
		return engine.Route{}, c.Err
	}
	route, err := inv.Hosts.Route(target, become)
	route.AsRoot = asRootThere
	return route, err
}

func (inv *Inventory) sshTarget(name string, c Vars) remote.Target {
	setting := inv.Config.String
	target := remote.Target{
		Name:           name,
		Address:        c.First(name, "ansible_ssh_host", "ansible_host"),
		Port:           c.integer(int(c.Number("port", float64(inv.Config.Int("DEFAULT_REMOTE_PORT")))), "ansible_ssh_port", "ansible_port"),
		User:           c.First(c.Text("remote_user", setting("DEFAULT_REMOTE_USER")), "ansible_ssh_user", "ansible_user"),
		Password:       c.First(inv.Password, "ansible_ssh_password", "ansible_ssh_pass", "ansible_password"),
		KeyFile:        config.ExpandHome(c.First(setting("DEFAULT_PRIVATE_KEY_FILE"), "ansible_ssh_private_key_file", "ansible_private_key_file")),
		LeadingSSHArgs: c.First(setting("SSH_ARGS"), "ansible_ssh_args"),
		SSHArgs: strings.TrimSpace(c.First(setting("SSH_COMMON_ARGS"), "ansible_ssh_common_args") + " " +
			c.First(setting("SSH_EXTRA_ARGS"), "ansible_ssh_extra_args")),
		NoTerminal:       !c.boolean(inv.Config.Bool("SSH_USETTY"), "ansible_ssh_use_tty"),
		SSHProgram:       c.First(setting("SSH_EXECUTABLE"), "ansible_ssh_executable"),
		SkipHostKeyCheck: !c.boolean(inv.Config.Bool("HOST_KEY_CHECKING"), "ansible_ssh_host_key_checking", "ansible_host_key_checking"),
		Timeout:          time.Duration(c.integer(inv.Config.Int("DEFAULT_TIMEOUT"), "ansible_ssh_timeout", "ansible_timeout")) * time.Second,
		Retries:          c.integer(inv.Config.Int("SSH_RETRIES"), "ansible_ssh_retries"),
		IsImageBuild:     inv.Vars.Extra.Has("packer_builder_type"),
		TempDir:          c.First(setting("REMOTE_TMP"), "ansible_remote_tmp"),
	}
	if target.SSHProgram == "ssh" {
		target.SSHProgram = ""
	}
	return target
}

func (inv *Inventory) become(c Vars, target remote.Target, byDefault bool) remote.Become {
	if !c.boolean(c.Flag("become", byDefault), "ansible_become", "ansible_sudo") {
		return remote.Become{}
	}
	return inv.becomeAs("", c, target)
}

// becomeAs is for the user whom the variables name, if user is empty.
func (inv *Inventory) becomeAs(user string, c Vars, target remote.Target) remote.Become {
	setting := func(name string) string {
		return c.Text(name, inv.Config.String("DEFAULT_"+strings.ToUpper(name)))
	}
	found := inv.locate(plugins.Become, c.First(setting("become_method"), "ansible_become_method"), c)
	method := found.Name[strings.LastIndexByte(found.Name, '.')+1:]
	own := "ansible_" + method
	password := inv.BecomePassword
	if password == "" {
		password = inv.Config.String("BECOME_PASSWORD")
	}
	become := remote.Become{
		Method:   method,
		User:     cmp.Or(user, c.First(setting("become_user"), own+"_user", "ansible_become_user")),
		Password: c.First(password, own+"_pass", "ansible_become_pass", "ansible_become_password"),
		Program:  c.First(setting("become_exe"), own+"_exe", "ansible_become_exe"),
		Flags:    c.First(setting("become_flags"), own+"_flags", "ansible_become_flags"),
	}
	become.IsSilenceUnreachable = inv.Config.Follows().Has(rules.SilentBecomeIsUnreachable)
	if target.Local {
		become.Patience = time.Duration(c.integer(0, "ansible_local_become_success_timeout")) * time.Second
	}
	if found.IsNative() && method != "sudo" {
		become.Prompts = inv.prompts(method, c)
	}
	if found.IsNative() && method == "doas" {
		inv.addDoasSettings(&become, c)
	}
	if become.User == loginUser(target) && !inv.Config.Bool("BECOME_ALLOW_SAME_USER") {
		return remote.Become{}
	}
	if found.File != "" {
		return inv.withPlugin(become, found, c)
	}
	return become
}

// prompts returns the option prompt_l10n of su or doas, one a line.
func (inv *Inventory) prompts(method string, c Vars) string {
	given := inv.option(c, fmt.Sprintf("ansible_%s_prompt_l10n $ANSIBLE_%s_PROMPT_L10N %[1]s_become_plugin.localized_prompts", method, strings.ToUpper(method)))
	items, isList := value.AsSlice(given)
	if !isList && given != nil {
		items = value.StringList(strings.Split(value.Str(given), ",")).Items
	}
	var prompts []string
	for _, item := range items {
		if prompt := strings.TrimSpace(value.Str(item)); prompt != "" {
			prompts = append(prompts, prompt)
		}
	}
	return strings.Join(prompts, "\n")
}

// addDoasSettings fills in what only the environment or ansible.cfg says of doas.
func (inv *Inventory) addDoasSettings(become *remote.Become, c Vars) {
	for _, name := range []string{"user", "pass", "exe", "flags"} {
		c.setting("ansible_doas_" + name) // it refuses one that is a fact
	}
	become.Password = cmp.Or(become.Password, inv.text(c, "$ANSIBLE_DOAS_PASS doas_become_plugin.password"))
	become.Program = cmp.Or(become.Program, inv.text(c, "$ANSIBLE_DOAS_EXE doas_become_plugin.executable"))
	become.Flags = cmp.Or(become.Flags, inv.text(c, "$ANSIBLE_DOAS_FLAGS doas_become_plugin.flags"))
	if !inv.Config.IsSet("DEFAULT_BECOME_USER") && c.First(c.Text("become_user", ""), "ansible_doas_user", "ansible_become_user") == "" {
		become.User = cmp.Or(inv.text(c, "$ANSIBLE_DOAS_USER doas_become_plugin.user"), become.User)
	}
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
