package modules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

const aptKeyrings = "/etc/apt/keyrings"

// KeepsName is the option of deb822_repository that names a new file as the source is named.
const KeepsName = "_keeps_name"

// deb822Fields are the options that become fields, in the order in which they are written.
func deb822Fields() []module.Option {
	const doc = "The source's field of this name."
	options := []module.Option{
		{Name: "name", Required: true, Doc: "The source's name, from which its file's is made."},
		{Name: "signed_by", Doc: "The key: its address, its path on the host, its fingerprint or its text."},
		{Name: "types", Type: module.List, Elements: module.Str, Default: []string{"deb"}, Choices: []string{"deb", "deb-src"}, Doc: doc},
		{Name: "date_max_future", Type: module.Int, Doc: doc},
		{Name: "inrelease_path", Doc: doc},
	}
	for name := range strings.FieldsSeq("allow_downgrade_to_insecure allow_insecure allow_weak by_hash check_date check_valid_until enabled pdiffs trusted") {
		options = append(options, module.Option{Name: name, Type: module.Bool, Doc: doc})
	}
	for name := range strings.FieldsSeq("architectures components languages suites targets uris") {
		options = append(options, namesOption(name, doc))
	}
	for _, name := range []string{"exclude", "include"} {
		option := namesOption(name, doc)
		option.Since = rules.SourceFilters
		options = append(options, option)
	}
	slices.SortFunc(options, func(a, b module.Option) int { return cmp.Compare(a.Name, b.Name) })
	return options
}

func deb822RepositoryModule() *module.Module {
	return define(module.Spec{
		Name: "deb822_repository", Summary: "Add or remove one of apt's `.sources` files, with its key.", CheckMode: true,
		Traits: trait.Repeatable, MutuallyExclusive: [][]string{{"exclude", "include"}},
		Options: append(deb822Fields(),
			presenceOption("Whether the file should exist."),
			module.Option{Name: "mode", Type: module.Raw, Default: "0644", Doc: "The file's permissions."},
			switchOption("install_python_debian", false, "Has no effect: nothing needs installing first."),
			module.Option{Name: KeepsName, Type: module.Bool, Doc: "Name a new file as the source is named."},
		),
	}, runDeb822Repository)
}

func sourcesFile(stem string) string { return "/etc/apt/sources.list.d/" + stem + ".sources" }

// sourceStem is the name of the source's files, without an extension. A file that has the older kind of name keeps it.
func (t *task) sourceStem() (string, error) {
	name := t.Str("name")
	plain := regexp.MustCompile(`[_\s]+`).ReplaceAllString(strings.ToLower(name), "-")
	plain = regexp.MustCompile(`[^a-z0-9-]+`).ReplaceAllString(plain, "")
	switch {
	case !t.Bool(KeepsName) || files.Exists(sourcesFile(plain)):
		return plain, nil
	case strings.Contains(name, "/"):
		return "", fmt.Errorf("the name %s has a slash, so no file can be named after it", value.Repr(name))
	}
	return strings.ReplaceAll(name, " ", "-"), nil
}

func runDeb822Repository(t *task) (*value.Dict, error) {
	stem, err := t.sourceStem()
	if err != nil {
		return nil, err
	}
	dest, keyStem := sourcesFile(stem), aptKeyrings+"/"+stem
	if t.Str("state") == "absent" {
		changed := false
		for _, path := range []string{dest, keyStem + ".asc", keyStem + ".gpg"} {
			if files.Exists(path) {
				if err := t.disk.Remove(t.ctx, path); err != nil {
					return nil, err
				}
				changed = true
			}
		}
		return value.DictOf("repo", nil, "changed", changed, "dest", dest, "key_filename", keyStem+".gpg"), nil
	}
	want, err := t.attributes()
	if err != nil {
		return nil, err
	}
	keyPath, keyChanged, err := t.placeSigningKey(keyStem)
	if err != nil {
		return nil, fmt.Errorf("Could not fetch signed_by key: %w", err)
	}
	if keyPath != "" {
		t.Args.Set("signed_by", keyPath)
	}
	text := t.deb822Text()
	changed, err := t.ensureText(dest, text, want)
	return t.describePath(value.DictOf("repo", text, "changed", changed || keyChanged, "dest", dest, "key_filename", textOrNone(keyPath))), err
}

func (t *task) deb822Text() string {
	var text strings.Builder
	for _, option := range deb822Fields() {
		content := value.Str(t.Args.Get(option.Name))
		switch {
		case !t.Has(option.Name):
			continue
		case option.Type == module.Bool:
			content = map[bool]string{false: "no", true: "yes"}[t.Bool(option.Name)]
		case option.Type == module.List:
			content = strings.Join(t.Strings(option.Name), " ")
		}
		words := strings.Split(option.Name, "_")
		for i, word := range words {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
		text.WriteString(cmp.Or(map[string]string{"name": "X-Repolib-Name", "uris": "URIs"}[option.Name], strings.Join(words, "-")) + ":")
		if strings.Contains(content, "\n") {
			for line := range strings.Lines(strings.TrimSpace(content)) {
				text.WriteString("\n    " + cmp.Or(strings.TrimSpace(line), "."))
			}
		} else if content != "" {
			text.WriteString(" " + content)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// placeSigningKey returns the file that holds signed_by, which it fetches if that is an address.
func (t *task) placeSigningKey(stem string) (path string, changed bool, err error) {
	given := t.Str("signed_by")
	if given != "" && files.Exists(t.at(given)) {
		return given, false, nil
	} else if !regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`).MatchString(given) {
		return "", false, nil
	}
	data, err := t.readAddress(given)
	if err != nil {
		return "", false, err
	} else if data == "" {
		return "", false, fmt.Errorf("%s is empty", given)
	}
	if path = stem + ".gpg"; packages.IsArmoured(data) {
		path = stem + ".asc"
	}
	if _, _, err = t.disk.MakeDirs(t.ctx, aptKeyrings, files.Attributes{Mode: files.ExactMode(0o755)}); err != nil {
		return "", false, err
	}
	changed, err = t.ensureText(path, data, files.Attributes{Mode: files.ExactMode(0o644)})
	return path, changed, err
}

func (t *task) ensureText(path, text string, want files.Attributes) (changed bool, err error) {
	if old, err := files.Read(path, files.ReadLimit); err == nil && old == text {
		changes, err := t.setAttributes(path, want)
		return len(changes) > 0, err
	}
	_, err = t.disk.Put(t.ctx, path, files.Replacement{Write: files.FromText(text), Attributes: want})
	return err == nil, err
}
