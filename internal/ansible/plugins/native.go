package plugins

import "github.com/slipway-project/slipway/internal/diag"

// Native returns the names of Slipway's own plugins, for the kinds of which it runs no others.
func Native(kind Kind) []string {
	return map[Kind][]string{
		Strategy:   {"linear", "free", "host_pinned"},
		Become:     {"sudo", "su"},
		Connection: {"local", "ssh", "smart", "paramiko", "paramiko_ssh"},
	}[kind]
}

// CheckReplacements refuses a file of the project's that Ansible would use in place of something which only Slipway can do.
func (c *Catalog) CheckReplacements() error {
	for _, kind := range []Kind{Strategy, Connection, Become, Action} {
		names := Native(kind)
		if kind == Action {
			names = []string{"normal"} // it runs every module
		}
		for _, name := range names {
			if path := c.Own(kind, name); path != "" {
				return diag.Errorf(diag.Pos{File: path}, "the %s plugin '%s' would replace the built-in one, which is not supported", kind, name).
					WithHint("move the file away to use the built-in one")
			}
		}
	}
	return nil
}
