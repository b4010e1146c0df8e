package source

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// oneFile has the same text at every path.
type oneFile string

func (f oneFile) Read(string) ([]byte, bool, error) { return []byte(f), false, nil }

func (oneFile) Parse(data []byte, file string) (*yaml.Node, error) {
	return yaml.Parse(data, file, yaml.Dialect{})
}

func load(text, name string) (*inventory.Inventory, error) {
	l := &Loader{
		Inventory: inventory.New(), Files: oneFile(text), Formats: []Format{{Name: "yaml"}, {Name: "ini"}}, YAMLExtensions: []string{".yml"},
		Mark:      func(v value.Value, _ diag.Pos) value.Value { return v },
		Combine:   func(_, next value.Value) value.Value { return next },
		GroupName: func(name string) string { return name },
		Plugin:    func(string, *yaml.Node) error { return ErrNoSource },
		Warn:      func(string) {}, Note: func(string) {},
	}
	err := l.file(name, false).read()
	if err == nil {
		l.Inventory.Reconcile()
	}
	return l.Inventory, err
}

func describe(inv *inventory.Inventory) string {
	var lines []string
	for _, group := range inv.Groups {
		lines = append(lines, group.Name+value.Repr(group.Vars)+strings.Join(inventory.Names(group.Members()), " "))
	}
	for _, host := range inv.Hosts {
		lines = append(lines, host.Name+value.Repr(host.Vars))
	}
	return strings.Join(lines, "\n")
}

// manyHosts matches the ranges that may rightly take long.
var manyHosts = regexp.MustCompile(`\d{3}[:\]]|(:\w*\].*){3}`)

// Every host is in "all" and in the groups that it says it is in, however the file was saved.
func FuzzInventory(f *testing.F) {
	f.Add("lone:2222 a=1 b='x y' c=\"[1, {'k': 2}]\" # note\n[web]\nw[01:03].x\n[db]\nd[a:c:2]\n[site:children]\nweb\ndb\n[site:vars]\nk = v\n", false)
	f.Add("[::1]:22\n[all:children]\ng\n[g]\n[g:vars]\nansible_group_priority=3\n[ungrouped]\nh\n", false)
	f.Add("all:\n  hosts: {h: {a: 1}, 'w[1:2]': ~}\n  vars: {k: v}\n  children:\n    g: &g {hosts: h}\n    other: {children: {g: *g}}\n", true)
	f.Fuzz(func(t *testing.T, text string, isYAML bool) {
		if manyHosts.MatchString(text) {
			return
		}
		name := map[bool]string{true: "hosts.yml", false: "hosts.ini"}[isYAML]
		inv, err := load(text, name)
		if err != nil {
			return
		}
		if all := inv.Group(inventory.All).Members(); len(all) != len(inv.Hosts) {
			t.Errorf("all has %q of %q", inventory.Names(all), inventory.Names(inv.Hosts))
		}
		for _, host := range inv.Hosts {
			for _, group := range host.Groups() {
				if !slices.Contains(group.Members(), host) {
					t.Errorf("%q is missing from %q", host.Name, group.Name)
				}
			}
		}
		if !isYAML && !strings.ContainsAny(text, "\r\ufeff") {
			windows, err := load("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"), name)
			if err != nil || describe(windows) != describe(inv) {
				t.Errorf("saved on Windows it gives %v,\n%s\nin place of\n%s", err, describe(windows), describe(inv))
			}
		}
	})
}

// A pattern picks no host twice, and none once it is taken from itself.
func FuzzPatterns(f *testing.F) {
	for _, seed := range []string{"web:db:&site:!w2", "w*,~d[ab]$", "web[0]", "all[1:]", "web[-1],localhost", "[::1]:22"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		inv, _ := load("[web]\nw[1:3]\n[db]\nd[a:c]\nw1\n[site:children]\nweb\n", "hosts.ini")
		terms := inventory.SplitPattern(pattern)
		hosts, _, err := inv.Select(terms)
		if err != nil {
			return
		}
		if names := slices.Sorted(slices.Values(inventory.Names(hosts))); len(slices.Compact(names)) != len(hosts) {
			t.Errorf("picked %q", inventory.Names(hosts))
		}
		if len(terms) == 1 && !strings.ContainsAny(terms[0][:1], "!&") {
			if left, _, err := inv.Select([]string{terms[0], "!" + terms[0]}); len(left) > 0 || err != nil {
				t.Errorf("without itself it leaves %q, %v", inventory.Names(left), err)
			}
		}
	})
}
