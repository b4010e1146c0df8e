package modules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

func aptKeyModule() *module.Module {
	return define(module.Spec{
		Name: "apt_key", Summary: "Trust a signing key for apt, or stop trusting it.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "id", Doc: "The key's id or fingerprint. With it, a key that is present is not fetched."},
			presenceOption("Whether apt should trust it."),
			{Name: "data", Doc: "The key itself."},
			{Name: "file", Type: module.Path, Doc: "A file on the host that holds the key."},
			{Name: "url", Doc: "The key's address."},
			{Name: "keyserver", Doc: "A key server that has it."},
			{Name: "keyring", Type: module.Path, Doc: "The keyring, if not apt's main one."},
			switchOption("validate_certs", true, "Check the certificate of `url`."),
		},
		MutuallyExclusive: [][]string{{"data", "file", "keyserver", "url"}},
	}, func(t *task) (*value.Dict, error) {
		result := value.DictOf("changed", false)
		return result, withToolOutput(runAptKey(t, result))
	})
}

func lastChars(s string, n int) string { return s[max(len(s)-n, 0):] }

// normalKeyID returns a short id, a long one or a fingerprint in capitals, without 0x.
func normalKeyID(given string) (string, bool) {
	id := strings.TrimPrefix(strings.ToUpper(given), "0X")
	return id, strings.Trim(id, "0123456789ABCDEF") == "" && (len(id) == 8 || len(id) >= 16)
}

func (t *task) aptKeyData() (string, error) {
	switch {
	case t.Bool("file"):
		return files.Read(t.at(t.Str("file")), keySizeLimit)
	case t.Bool("url"):
		data, err := t.readAddress(t.Str("url"))
		if err != nil {
			return "", fmt.Errorf("Failed to download key at %s: %w", t.Str("url"), err)
		}
		return data, nil
	case t.Bool("data"):
		return t.Str("data"), nil
	}
	return "", errors.New("no key given: set data, file, url, or id with keyserver")
}

func runAptKey(t *task, result *value.Dict) (err error) {
	given, data := t.Str("id"), ""
	if given == "" {
		if t.Bool("keyserver") {
			return errors.New("Missing key_id, required with keyserver.")
		} else if data, err = t.aptKeyData(); err != nil {
			return err
		}
		fingerprints, err := packages.Fingerprints(data)
		if err != nil && t.Bool("file") {
			return fmt.Errorf("Unable to extract key from '%s'", t.Str("file"))
		} else if err != nil {
			return errors.New("Unable to extract key from 'inline data'")
		}
		given = lastChars(fingerprints[0], 16)
	}
	result.Set("id", given)
	id, ok := normalKeyID(given)
	if !ok {
		return errors.New("Invalid key_id")
	}
	result.Update(value.DictOf("short_id", lastChars(id, 8), "fp", lastChars(id, 16), "key_id", id))
	keys, wanted := packages.AptKeys{Host: t.packageHost(), Keyring: t.Str("keyring")}, t.Str("state") == "present"
	settled := func(resultKey string) (bool, error) {
		ids, err := keys.IDs(t.ctx)
		for i := range ids {
			ids[i] = lastChars(ids[i], len(id))
		}
		result.Set(resultKey, value.StringList(ids))
		return slices.Contains(ids, lastChars(id, 16)) == wanted, err
	}
	if done, err := settled("before"); done || err != nil {
		return err
	}
	result.Set("changed", true)
	// Fetching the key is part of the change, so check mode does without it.
	err = change.Apply(t.ctx, change.Program("apt-key", t.Str("state"), id), func() error {
		return t.changeAptKey(keys, id, data)
	})
	if err != nil {
		result.Set("changed", false)
		return err
	}
	if t.Check { // there is no outcome to read back
		return nil
	}
	if done, err := settled("after"); done || err != nil {
		return err
	}
	return fmt.Errorf("apt-key did not return an error, but %s (check that the id is correct and *not* a subkey)",
		map[bool]string{true: "failed to add the key", false: "the key was not removed"}[wanted])
}

func (t *task) changeAptKey(keys packages.AptKeys, id, data string) (err error) {
	if t.Str("state") == "absent" {
		return keys.Remove(t.ctx, lastChars(id, 16))
	} else if t.Bool("keyserver") {
		return keys.Receive(t.ctx, t.Str("keyserver"), id)
	} else if data == "" {
		if data, err = t.aptKeyData(); err != nil {
			return err
		}
	}
	return keys.Add(t.ctx, data)
}
