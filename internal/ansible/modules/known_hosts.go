package modules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/knownhosts"
	"github.com/slipway-project/slipway/internal/value"
)

func knownHostsModule() *module.Module {
	return define(module.Spec{
		Name: "known_hosts", Summary: "Add or remove a host's key in an SSH known_hosts file.", CheckMode: true,
		Traits: trait.FileEdit,
		Options: []module.Option{
			{Name: "name", Aliases: []string{"host"}, Required: true, Doc: "The host, as `[name]:port` if its port is not 22."},
			{Name: "key", Doc: "The line for the host. Without it, `absent` removes all the host's keys."},
			{Name: "path", Type: module.Path, Default: "~/.ssh/known_hosts", Doc: "The file to edit."},
			{Name: "hash_host", Type: module.Bool, Default: false, Doc: "Hide the host's name in the new line."},
			{Name: "state", Default: "present", Choices: []string{"absent", "present"}, Doc: "Whether the key should be there."},
		},
	}, describing(editText(runKnownHosts)))
}

func runKnownHosts(f *textFile) (*value.Dict, error) {
	host, key, present := strings.ToLower(f.Str("name")), f.Str("key"), f.Str("state") == "present"
	lines := slices.Collect(strings.Lines(f.contents))
	isListed := slices.ContainsFunc(lines, func(line string) bool {
		have, ok := knownhosts.Parse(line)
		return ok && have.Matches(host)
	})
	switch {
	case key == "" && present:
		return nil, errors.New("No key specified when adding a host")
	case key == "":
		lines = slices.DeleteFunc(lines, func(line string) bool {
			have, ok := knownhosts.Parse(line)
			return ok && have.Marker == "" && have.Matches(host)
		})
	case strings.Contains(host, ","):
		return nil, errors.New("Comma separated list of names is not supported. Please pass a single name to lookup in the known_hosts file.")
	default:
		wanted, key := wantedKey(host, key, f.Bool("hash_host"))
		if !wanted.Matches(host) || !wanted.HasKnownType() {
			return nil, errors.New("Host parameter does not match hashed host field in supplied key")
		}
		lines = editKnownHosts(lines, host, wanted, key, present)
	}
	after := strings.Join(lines, "")
	if after != f.contents {
		replacement := files.Replacement{Write: files.FromText(after)}
		if _, err := f.disk.Replace(f.ctx, f.real, replacement); err != nil {
			return nil, fmt.Errorf("Failed to write to file %s: %w", f.path, err)
		}
	}
	diff := value.DictOf("before_header", f.path, "after_header", f.path, "before", f.contents, "after", after)
	if !f.exists {
		diff.Set("before_header", "/dev/null")
	}
	if f.Check && (present || key == "" || isListed) {
		return value.DictOf("changed", after != f.contents, "diff", diff), nil
	}
	result := f.Args.Copy()
	result.Update(value.DictOf("key", f.Args.Get("key"), "diff", diff, "changed", after != f.contents))
	return result, nil
}

// wantedKey returns the first entry of text, which ssh-keyscan may have printed with comments,
// and the text to add.
func wantedKey(host, text string, hash bool) (knownhosts.Entry, string) {
	var first knownhosts.Entry
	var out strings.Builder
	for line := range strings.Lines(text) {
		e, ok := knownhosts.Parse(line)
		if ok && hash {
			hashed := knownhosts.Hash(host)
			line, e.Hosts = strings.Replace(line, e.Hosts, hashed, 1), hashed
		}
		first = cmp.Or(first, e)
		out.WriteString(withNewline(line))
	}
	return first, out.String()
}

// editKnownHosts acts on the host's first line with this key or, failing a marker, of this type.
func editKnownHosts(lines []string, host string, wanted knownhosts.Entry, text string, present bool) []string {
	for i, line := range lines {
		have, ok := knownhosts.Parse(line)
		if !ok || !have.Matches(host) {
			continue
		}
		if have.Hashed() && wanted.Hashed() {
			have.Hosts = wanted.Hosts // they differ only by their salts
		}
		if have == wanted && present {
			return lines
		}
		if have == wanted || (have.Marker == "" && have.Type == wanted.Type) {
			lines = slices.Delete(lines, i, i+1)
			break
		}
	}
	if !present {
		return lines
	}
	if len(lines) > 0 {
		lines[len(lines)-1] = withNewline(lines[len(lines)-1])
	}
	return append(lines, text)
}
