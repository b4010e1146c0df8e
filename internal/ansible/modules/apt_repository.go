package modules

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

func aptRepositoryModule() *module.Module {
	return define(module.Spec{
		Name: "apt_repository", Summary: "Add or remove a line of apt's sources.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: aptRetryOptions(
			module.Option{Name: "repo", Required: true, Doc: "A `deb` or `deb-src` line, or `ppa:OWNER/NAME`."},
			presenceOption("Whether apt should use it."),
			module.Option{Name: "filename", Doc: "The list to add it to, without `.list`. The default is made from the address."},
			module.Option{Name: "mode", Type: module.Raw, Doc: "That list's permissions."},
			module.Option{Name: "codename", Doc: "The suite of a PPA, if not the host's own."},
			switchOption("update_cache", true, "Fetch the indexes after a change, and undo the change if that fails.", "update-cache"),
			switchOption("validate_certs", true, "Check Launchpad's certificate."),
			switchOption("install_python_apt", true, "Has no effect: nothing needs installing first."),
		),
	}, runAptRepository)
}

func runAptRepository(t *task) (*value.Dict, error) {
	if t.Str("repo") == "" {
		return nil, errors.New("Please set argument 'repo' to a non-empty value")
	}
	want, err := t.attributes()
	if err != nil {
		return nil, err
	}
	apt := t.apt()
	sources, err := apt.Sources(t.ctx)
	if err != nil {
		return nil, err
	}
	before := sources.Texts()
	appendedTo, err := t.editSources(sources)
	if err != nil {
		return nil, withToolOutput(err)
	}
	after := sources.Texts()
	changed := !maps.Equal(before, after)
	if changed {
		if err = sources.Save(t.ctx); err == nil && appendedTo != "" {
			_, err = t.setAttributes(files.RealPath(appendedTo), want)
		}
		if err == nil && t.Bool("update_cache") {
			err = t.refreshApt(apt)
		}
		if err != nil {
			return nil, errors.Join(err, sources.Revert(t.ctx))
		}
	}
	added, removed, diff := pathsOnlyIn(after, before), pathsOnlyIn(before, after), value.NewList()
	for _, path := range slices.Concat(added, removed) {
		headers := map[bool]string{true: path, false: "/dev/null"}
		if t.Diff {
			diff.Items = append(diff.Items, value.DictOf("before", before[path], "after", after[path],
				"before_header", headers[before[path] != ""], "after_header", headers[after[path] != ""]))
		}
	}
	return value.DictOf("changed", changed, "repo", t.Str("repo"), "sources_added", value.StringList(added),
		"sources_removed", value.StringList(removed), "state", t.Str("state"), "diff", diff), nil
}

func pathsOnlyIn(these, those map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(these)), func(path string) bool { return those[path] != "" })
}

// editSources returns the list that gained a line, if one did.
func (t *task) editSources(sources *packages.Sources) (appendedTo string, err error) {
	line, label := t.Str("repo"), t.Str("repo")
	ppa, isPPA := strings.CutPrefix(line, "ppa:")
	owner, archive, _ := strings.Cut(ppa, "/")
	if archive = cmp.Or(archive, "ppa"); isPPA {
		codename := cmp.Or(t.Str("codename"), hostCodename())
		if codename == "" {
			return "", errors.New("/etc/os-release does not name this release; set 'codename'")
		}
		line, label = fmt.Sprintf("deb https://ppa.launchpadcontent.net/%s/%s/ubuntu %s main", owner, archive, codename), label+"_"+codename
	}
	source, err := packages.ParseSource(line)
	if err != nil {
		return "", err
	} else if t.Str("state") == "absent" {
		sources.Remove(source)
		return "", nil
	} else if isPPA && !sources.Has(source) {
		if err := t.trustPPA(owner, archive); err != nil {
			return "", err
		}
	}
	path := listName(label) + ".list"
	if t.Has("filename") {
		path = t.Str("filename") + ".list"
	}
	if !strings.Contains(path, "/") {
		path = filepath.Join(sources.Dir, path)
	}
	if appended, err := sources.Add(source, t.at(path)); !appended {
		return "", err
	}
	return t.at(path), nil
}

// listName makes a file's name from the address in a source, without its scheme and credentials.
func listName(source string) string {
	for word := range strings.FieldsSeq(regexp.MustCompile(`\[[^\]]+\]|\w+://`).ReplaceAllString(source, "")) {
		if word != "deb" && word != "deb-src" {
			return strings.Join(regexp.MustCompile(`[a-zA-Z0-9]+`).FindAllString(word[strings.IndexByte(word, '@')+1:], -1), "_")
		}
	}
	return ""
}

func hostCodename() string {
	text, _ := files.Read("/etc/os-release", keySizeLimit)
	_, rest, _ := strings.Cut("\n"+text, "\nVERSION_CODENAME=")
	codename, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(codename, `"'`)
}

func (t *task) trustPPA(owner, archive string) error {
	text, err := t.readAddress("https://api.launchpad.net/1.0/~" + owner + "/+archive/" + archive)
	var ppa struct {
		Fingerprint string `json:"signing_key_fingerprint"`
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &ppa)
	}
	if err != nil {
		return fmt.Errorf("failed to fetch PPA information, error was: %w", err)
	}
	id, ok := normalKeyID(ppa.Fingerprint)
	if !ok {
		return fmt.Errorf("the PPA %s/%s has no signing key", owner, archive)
	}
	keys := packages.AptKeys{Host: t.packageHost()}
	trusted, err := keys.IDs(t.ctx)
	if err != nil || slices.Contains(trusted, lastChars(id, 16)) {
		return err
	}
	return keys.Receive(t.ctx, "hkp://keyserver.ubuntu.com:80", id)
}
