package explain

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/value"
)

// Written returns what the inventory gives the host, with no template rendered and nothing that says
// where the inventory is. secret names the variables that come from a vault, unless those are to be shown.
func (e *Explainer) Written(showSecrets bool) (written *value.Dict, secret []string, err error) {
	view, err := e.Vars.HostView(e.Host.Name, "")
	if err == nil {
		written, err = e.Vars.InventoryVars(e.Host.Name, "")
	}
	if err != nil {
		return nil, nil, err
	}
	for _, name := range []string{"inventory_file", "inventory_dir", "__reclass__"} {
		written.Delete(name)
	}
	if node := e.Host.Node; node != nil && node.Exports.Len() > 0 {
		written.Set("(exports)", node.Exports)
	}
	t := &tracer{Explainer: e, view: view}
	for _, name := range written.Names() {
		written.Set(name, templar.Unwrap(written.Get(name)))
		hasVault := holdsVault(written.Get(name))
		if hasVault {
			written.Set(name, opened(value.DeepCopy(written.Get(name))))
		}
		if !showSecrets && (hasVault || (len(e.Keyring.Secrets) > 0 && slices.ContainsFunc(t.mentions(name), t.mayBeSecret))) {
			secret = append(secret, name)
		}
	}
	return written, secret, nil
}

// opened replaces each vault in v with its text or, without the password, with its envelope.
func opened(v value.Value) value.Value {
	switch v := v.(type) {
	case *vault.Value:
		if plain, err := v.Open(); err == nil {
			return plain
		}
		return v.Envelope
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = opened(item)
		}
	case *value.Dict:
		for key, item := range v.All() {
			v.Set(key, opened(item))
		}
	}
	return v
}
