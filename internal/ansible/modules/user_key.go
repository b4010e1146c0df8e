package modules

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/host/account"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/scratch"
	"github.com/slipway-project/slipway/internal/host/users"
	"github.com/slipway-project/slipway/internal/value"
)

// ensureSSHKey generates a user's key pair if it is missing or force is on, and describes it.
func (t *task) ensureSSHKey(user account.User, result *value.Dict) (generated bool, err error) {
	keygen, err := t.tool("ssh-keygen")
	if err != nil {
		return false, err
	}
	path := files.Join(user.Home, cmp.Or(t.Str("ssh_key_file"), ".ssh/id_"+t.Str("ssh_key_type")))
	generated = t.Bool("force") || (!files.Exists(path) && !files.Exists(path+".pub"))
	if generated {
		err := change.Apply(t.ctx, change.Write(path), func() error { return t.generateSSHKey(keygen, user, path) })
		if err != nil {
			return false, err
		}
	}
	ran, err := t.env.Run(t.ctx, keygen, "-l", "-f", path)
	var public string
	if !files.IsLink(path + ".pub") { // the user could point a link at a file that only root may read
		public, _ = files.Read(path+".pub", slurpLimit)
	}
	result.Update(value.DictOf("ssh_fingerprint", strings.TrimSpace(ran.Stdout), "ssh_key_file", path, "ssh_public_key", orNone(strings.TrimSpace(public))))
	return generated, err
}

// generateSSHKey lets ssh-keygen write in a private folder, not in one that the user controls.
func (t *task) generateSSHKey(keygen string, user account.User, path string) error {
	if !filepath.IsAbs(t.Str("ssh_key_file")) && !files.IsDir(user.Home) {
		return fmt.Errorf("User %s home directory does not exist", user.Name)
	}
	folder, err := scratch.NewFolder(t.env.TempDir())
	if err != nil {
		return err
	}
	defer folder.Discard()
	comment := *cmp.Or(t.optional("ssh_key_comment"), new("ansible-generated on "+facts.Uname().Node))
	argv := []string{keygen, "-q", "-t", t.Str("ssh_key_type"), "-C", comment, "-f", folder.Path("key")}
	if t.Int("ssh_key_bits") > 0 {
		argv = append(argv, "-b", fmt.Sprint(t.Int("ssh_key_bits")))
	}
	// With no terminal, it reads the passphrase from its input, which no process list shows.
	input := strings.Repeat(t.Str("ssh_key_passphrase")+"\n", 2)
	if ran, err := t.env.With("DISPLAY=", "WAYLAND_DISPLAY=", "SSH_ASKPASS_REQUIRE=never").RunWithInput(t.ctx, input, argv...); err != nil {
		return err
	} else if ran.Code != 0 {
		return &users.ToolError{Result: ran}
	}
	owned := func(mode uint32) files.Attributes {
		return files.Attributes{Owner: fmt.Sprint(user.UID), Group: fmt.Sprint(user.GID), Mode: files.ExactMode(mode)}
	}
	if _, _, err := t.disk.MakeDirs(t.ctx, filepath.Dir(path), owned(0o700)); err != nil {
		return err
	}
	for suffix, mode := range map[string]uint32{"": 0o600, ".pub": 0o644} {
		if _, err := t.disk.Replace(t.ctx, path+suffix,
			files.Replacement{Write: files.FromFile(folder.Path("key" + suffix)), Attributes: owned(mode)}); err != nil {
			return err
		}
	}
	return nil
}
