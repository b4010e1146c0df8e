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

func zypperRepositoryModule() *module.Module {
	return define(module.Spec{
		Name: "zypper_repository", Collection: "community.general", Summary: "Add or remove one of zypper's repositories.",
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "name", Doc: "The repository's alias."},
			{Name: "repo", Doc: "Its address, or that of a .repo file. `*` with `runrefresh` is all of them."},
			presenceOption("Whether zypper should have it."),
			{Name: "description", Doc: "Its name for people."},
			{Name: "priority", Type: module.Int, Doc: "Its priority; lower wins."},
			switchOption("enabled", true, "Use it."),
			switchOption("autorefresh", true, "Let zypper fetch its index unasked.", "refresh"),
			switchOption("disable_gpg_check", false, "Accept packages without a trusted signature."),
			switchOption("auto_import_keys", false, "Trust its key."),
			switchOption("runrefresh", false, "Fetch its index now."),
			switchOption("overwrite_multiple", false, "Replace both, if one repository has the alias and another the address."),
		},
	}, func(t *task) (*value.Dict, error) {
		result, err := runZypperRepository(t)
		if refusal, ok := errors.AsType[*packages.CommandError](err); ok {
			return result, withKeys(fmt.Errorf("Zypper failed with rc %d", refusal.Code), "rc", refusal.Code, "stdout", refusal.Stdout, "stderr", refusal.Stderr)
		}
		return result, err
	})
}

// zypperRepository reads the options, and the .repo file that they may name.
func (t *task) zypperRepository(zypper *packages.Zypper) (want packages.ZypperRepository, err error) {
	want = packages.ZypperRepository{
		Alias: t.Str("name"), URL: t.Str("repo"), Name: t.Str("description"),
		Enabled: zeroOrOne(t.Bool("enabled")), AutoRefresh: zeroOrOne(t.Bool("autorefresh")), GPGCheck: zeroOrOne(!t.Bool("disable_gpg_check")),
	}
	if t.Bool("priority") {
		want.Priority = value.Str(t.Args.Get("priority"))
	}
	var text string
	switch present, isFile := t.Str("state") == "present", strings.HasSuffix(want.URL, ".repo"); {
	case present && want.URL == "":
		return want, errors.New("Module option state=present requires repo")
	case want.URL == "" && want.Alias == "":
		return want, errors.New("Alias or repo parameter required when state=absent")
	case isFile && want.Alias != "":
		return want, errors.New("Incompatible option: 'name'. Do not use name when adding .repo files")
	case !isFile && present && want.Alias == "":
		return want, errors.New("Name required when adding non-repo files.")
	case !isFile:
		return want, nil
	case strings.Contains(want.URL, "://"):
		text, err = t.readAddress(want.URL)
	default:
		text, err = files.Read(t.at(want.URL), keySizeLimit)
	}
	if err != nil {
		return want, fmt.Errorf("Error reading the .repo file: %w", err)
	}
	file, err := packages.ParseRepoFile(want.URL, text)
	if err != nil {
		return want, err
	} else if len(file) != 1 {
		return want, fmt.Errorf("Invalid format, .repo file contains %d repositories, expected 1", len(file))
	}
	want.Alias, want.URL = file[0].ID, ""
	for key, field := range map[string]*string{"baseurl": &want.URL, "name": &want.Name, "enabled": &want.Enabled, "autorefresh": &want.AutoRefresh, "gpgcheck": &want.GPGCheck} {
		if setting, found := file[0].Get(key); found {
			*field = setting
		}
	}
	if _, hasKey := file[0].Get("gpgkey"); hasKey {
		zypper.ImportKeys = true
	}
	if want.URL == "" {
		return want, errors.New("No baseurl found in .repo file")
	}
	return want, nil
}

func runZypperRepository(t *task) (*value.Dict, error) {
	zypper := &packages.Zypper{RPM: packages.RPM{Host: t.packageHost()}, ImportKeys: t.Bool("auto_import_keys")}
	if t.Str("repo") == "*" || t.Str("name") == "*" {
		if !t.Bool("runrefresh") {
			return nil, errors.New("repo=* can only be used with the runrefresh option.")
		}
		return value.DictOf("changed", false, "runrefresh", true), zypper.RefreshRepository(t.ctx, "")
	}
	want, err := t.zypperRepository(zypper)
	if err != nil {
		return nil, err
	}
	result := value.DictOf("changed", false, "state", t.Str("state"), "repodata", value.DictOf(
		"url", textOrNone(want.URL), "alias", textOrNone(want.Alias), "name", textOrNone(want.Name), "priority", t.Args.Get("priority"),
		"enabled", want.Enabled, "gpgcheck", want.GPGCheck, "autorefresh", want.AutoRefresh))
	existing, err := zypper.Repositories(t.ctx)
	existing = slices.DeleteFunc(existing, func(r packages.ZypperRepository) bool {
		return r.Alias != want.Alias && (r.URL != want.URL || r.URL == "")
	})
	present, fits := t.Str("state") == "present", false
	if len(existing) > 1 && !t.Bool("overwrite_multiple") {
		return nil, fmt.Errorf("More than one repo matched %q: %s and %s. Use overwrite_multiple to allow more than one repo to be overwritten", want.URL, existing[0].Alias, existing[1].Alias)
	} else if len(existing) == 1 && present && err == nil {
		fits, err = zypper.Fits(t.ctx, existing[0], want)
	}
	for _, old := range existing {
		if err == nil && !fits && (present || want.Alias == "" || old.Alias == want.Alias) {
			err = zypper.RemoveRepository(t.ctx, old.Alias)
			result.Set("changed", true)
		}
	}
	if err == nil && present && !fits {
		if err = zypper.AddRepository(t.ctx, want); err == nil {
			result.Set("changed", true)
		}
	}
	if err == nil && present && (t.Bool("runrefresh") || (!fits && zypper.ImportKeys)) {
		err = zypper.RefreshRepository(t.ctx, want.Alias)
	}
	return result, err
}

func textOrNone(text string) value.Value {
	if text == "" {
		return nil
	}
	return text
}
