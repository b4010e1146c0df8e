package packages

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
)

const (
	dpkgStatusPath = "/var/lib/dpkg/status"
	aptStatesPath  = "/var/lib/apt/extended_states"
)

// stanza is a paragraph of a Debian control file, with the first line of each field.
type stanza map[string]string

func parseStanzas(text string) []stanza {
	var all []stanza
	var current stanza
	for line := range strings.Lines(text) {
		if line == "\n" {
			current = nil
		} else if name, content, ok := strings.Cut(line, ":"); ok && line[0] != ' ' && line[0] != '\t' {
			if current == nil {
				current = stanza{}
				all = append(all, current)
			}
			current[name] = strings.TrimSpace(content)
		}
	}
	return all
}

func (s stanza) state() string { return s["Status"][strings.LastIndexByte(s["Status"], ' ')+1:] }

// configured is false for a package whose installation was cut short.
func (s stanza) configured() bool { return s.state() == "installed" }

// leftFiles is also true of a removed package whose configuration remains.
func (s stanza) leftFiles() bool { return s != nil && s.state() != "not-installed" }

func (s stanza) unpacked() bool { return s.leftFiles() && s.state() != "config-files" }

// dpkgStatus is dpkg's database. As in apt, only a foreign package has its architecture in its key.
type dpkgStatus struct {
	native string
	byKey  map[string]stanza
}

func readDpkgStatus() (dpkgStatus, error) {
	text, err := files.Read(dpkgStatusPath, files.ReadLimit)
	return parseDpkgStatus(text), err
}

func parseDpkgStatus(text string) dpkgStatus {
	all := parseStanzas(text)
	status := dpkgStatus{byKey: make(map[string]stanza, len(all))}
	for _, s := range all {
		if s["Package"] == "dpkg" && s.unpacked() {
			status.native = s["Architecture"]
		}
	}
	for _, s := range all {
		if s.leftFiles() {
			status.byKey[status.keyOf(s)] = s
		}
	}
	return status
}

func (d dpkgStatus) key(name string) string {
	if bare, arch, _ := strings.Cut(name, ":"); slices.Contains([]string{"", d.native, "all", "any", "native"}, arch) {
		return bare
	}
	return name
}

func (d dpkgStatus) keyOf(s stanza) string { return d.key(s["Package"] + ":" + s["Architecture"]) }

func (d dpkgStatus) find(name string) stanza { return d.byKey[d.key(name)] }

// Installed implements Manager. A foreign package's name ends in its architecture.
func (a *Apt) Installed(context.Context) ([]Package, error) {
	status, err := readDpkgStatus()
	var all []Package
	for _, key := range slices.Sorted(maps.Keys(status.byKey)) {
		if s := status.byKey[key]; s.unpacked() {
			p := Package{Name: key, Version: s["Version"], Arch: s["Architecture"]}
			for _, provided := range parseRelations(s["Provides"]) {
				p.Provides = append(p.Provides, provided[0].name)
			}
			all = append(all, p)
		}
	}
	return all, err
}

// automatic returns those of the names that apt would remove once nothing depends on them.
func (d dpkgStatus) automatic(names []string) ([]string, error) {
	text, err := files.Read(aptStatesPath, files.ReadLimit)
	if err != nil && !files.IsMissing(err) {
		return nil, err
	}
	marked := map[string]bool{}
	for _, s := range parseStanzas(text) {
		marked[d.keyOf(s)] = s["Auto-Installed"] == "1"
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !marked[d.key(name)] }), nil
}

// Selection returns dpkg's selection of a package, such as "hold", or "".
func (a *Apt) Selection(ctx context.Context, name string) (string, error) {
	out, err := a.run(ctx, []string{"dpkg", "--get-selections", "--", name})
	if err != nil {
		return "", err
	}
	if strings.Contains(out.Stderr, "no packages found matching") {
		return "", &UnknownError{name}
	}
	if words := strings.Fields(out.Stdout); len(words) > 1 {
		return words[1], nil
	}
	return "", nil
}

// Select sets dpkg's selection of a package, and returns the former one.
func (a *Apt) Select(ctx context.Context, name, selection string) (before string, err error) {
	before, err = a.Selection(ctx, name)
	if err == nil && before != selection {
		_, err = a.commit(ctx, name+" "+selection+"\n", []string{"dpkg", "--set-selections"})
	}
	return before, err
}
