package run

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/value"
)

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
	setting := func(name, fallback string) (value.Value, bool) {
		if given := frame.Setting(name); given != nil && !value.IsTemplate(given.Value) {
			return given.Value, true
		}
		return r.Config.Value(fallback), r.Config.Value(fallback) != nil
	}
	return func(name string) (value.Value, bool) {
		switch name {
		case "ansible_host", "ansible_ssh_host":
			return hostName, true
		case "ansible_connection":
			return setting("connection", "DEFAULT_TRANSPORT")
		case "ansible_user", "ansible_ssh_user":
			return setting("remote_user", "DEFAULT_REMOTE_USER")
		case "ansible_port", "ansible_ssh_port":
			return setting("port", "DEFAULT_REMOTE_PORT")
		case "ansible_private_key_file", "ansible_ssh_private_key_file":
			return setting("", "DEFAULT_PRIVATE_KEY_FILE")
		case "ansible_timeout", "ansible_ssh_timeout":
			return setting("", "DEFAULT_TIMEOUT")
		case "ansible_pipelining", "ansible_ssh_pipelining":
			return r.Config.Bool("ANSIBLE_PIPELINING"), true
		case "ansible_shell_executable":
			return setting("", "DEFAULT_EXECUTABLE")
		}
		return nil, false
	}
}
