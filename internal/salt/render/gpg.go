package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

const messageStart = "-----BEGIN PGP MESSAGE-----"

// SecretKeeper is a Minion that keeps secrets out of what is shown of a run.
type SecretKeeper interface {
	Conceal(secret string)
}

// decryption is the gpg renderer's work on one document.
type decryption struct {
	*Renderer
	ctx      context.Context
	minion   salt.Minion
	document *Document
	keys     string
}

func (r *Renderer) decrypt(ctx context.Context, minion salt.Minion, d *Document) error {
	options := minion.Options()
	keys := cmp.Or(options.GetString("gpg_keydir"), filepath.Join(cmp.Or(options.GetString("config_dir"), "/etc/salt"), "gpgkeys"))
	return decryption{r, ctx, minion, d, keys}.visit(d.Root)
}

// visit decrypts the texts below a node, in the nodes and in their values alike.
func (d decryption) visit(node *yaml.Node) error {
	for _, entry := range node.Entries {
		if err := d.visit(entry.Value); err != nil {
			return err
		}
		node.Value.(*value.Dict).Set(entry.Key.Value, entry.Value.Value)
	}
	for i, item := range node.Items {
		if err := d.visit(item); err != nil {
			return err
		}
		node.Value.(*value.List).Items[i] = item.Value
	}
	text, _ := value.AsString(node.Value)
	if !strings.Contains(text, messageStart) {
		return nil
	}
	plain, err := d.replaceMessages(text)
	if err != nil {
		return diag.Errorf(diag.Pos{File: d.document.file}, "a value at line %d of %s cannot be decrypted: %w",
			d.document.Pos(node).Line, d.document.file, err).WithHint("the keys are sought in %s, which gpg_keydir sets", d.keys)
	}
	node.Value = plain
	return nil
}

func (d decryption) replaceMessages(text string) (string, error) {
	message := regexp.MustCompile(`(?s)` + messageStart + `.*?-----END PGP MESSAGE-----`)
	if strings.Contains(message.ReplaceAllString(text, ""), messageStart) {
		return "", errors.New("the message has no end")
	}
	var failure error
	text = message.ReplaceAllStringFunc(text, func(cipher string) string {
		plain, err := d.plaintexts.get(d.keys+"\x00"+cipher, func() (string, error) { return d.runGPG(cipher) })
		if keeper, keepsSecrets := salt.As[SecretKeeper](d.minion); keepsSecrets && err == nil {
			keeper.Conceal(strings.TrimRight(plain, "\n"))
		}
		failure = cmp.Or(failure, err)
		return plain
	})
	return strings.TrimRight(text, "\n"), failure
}

func (d decryption) runGPG(cipher string) (string, error) {
	gpg := exec.CommandContext(d.ctx, "gpg", "--homedir", d.keys, "--batch", "--no-tty", "--quiet", "--decrypt")
	gpg.Stdin = strings.NewReader(strings.ReplaceAll(cipher, `\n`, "\n"))
	plain, err := gpg.Output()
	if exit, hasRun := errors.AsType[*exec.ExitError](err); hasRun {
		err = fmt.Errorf("%s", strings.Join(strings.Fields(string(exit.Stderr)), " "))
	}
	return string(plain), err
}
