package modules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

func rpmKeyModule() *module.Module {
	return define(module.Spec{
		Name: "rpm_key", Summary: "Trust a signing key for rpm, or stop trusting it.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "key", Required: true, Doc: "The key's address, its path on the host, or its id."},
			presenceOption("Whether rpm should trust it."),
			namesOption("fingerprint", "Fingerprints that the key must have, or it is not imported."),
			switchOption("validate_certs", true, "Check the certificate of the key's address."),
		},
	}, runRPMKey)
}

func runRPMKey(t *task) (*value.Dict, error) {
	key, path := t.Str("key"), ""
	id, isID := normalKeyID(strings.TrimSpace(key))
	if strings.Contains(key, "://") {
		saved, discard, err := t.downloadPackage(key, ".asc")
		if err != nil {
			return nil, fmt.Errorf("failed to fetch key at %s , error was: %w", key, errors.Unwrap(err))
		}
		defer discard()
		path = saved
	} else if !isID {
		if path = t.at(key); !files.Exists(path) {
			return nil, fmt.Errorf("Not a valid key %s", key)
		}
	}
	var fingerprints []string
	if path != "" {
		data, err := files.Read(path, keySizeLimit)
		if err != nil {
			return nil, err
		} else if fingerprints, err = packages.Fingerprints(data); err != nil {
			return nil, fmt.Errorf("Not a public key: %s", key)
		}
		id = fingerprints[0]
	}
	rpm := packages.RPM{Host: t.packageHost()}
	trusted, err := rpm.HasKey(t.ctx, id)
	switch {
	case err != nil || trusted == (t.Str("state") == "present"):
		return value.DictOf("changed", false), withToolOutput(err)
	case trusted:
		err = rpm.RemoveKey(t.ctx, id)
	case path == "":
		err = errors.New("When importing a key, a valid file must be given")
	default:
		for _, wanted := range t.Strings("fingerprint") {
			if wanted = strings.ToUpper(strings.ReplaceAll(wanted, " ", "")); wanted != "" && !slices.Contains(fingerprints, wanted) {
				return nil, fmt.Errorf("The specified fingerprint, '%s', does not match any key fingerprints in '%s'", wanted, strings.Join(fingerprints, ", "))
			}
		}
		err = rpm.ImportKey(t.ctx, path)
	}
	return value.DictOf("changed", err == nil), withToolOutput(err)
}
