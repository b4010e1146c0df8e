package target

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// silentHost has told nothing of itself.
type silentHost struct{ pillar *value.Dict }

func (silentHost) Name() string                     { return "ctl01.example.org" }
func (silentHost) InGroup(name string) bool         { return name == "control" }
func (h silentHost) Pillar() (value.Mapping, error) { return h.pillar, nil }
func (silentHost) Addresses() ([]netip.Addr, error) { return nil, nil }
func (silentHost) Grains() (value.Mapping, bool, error) {
	return value.DictOf("role", "etcd"), false, nil
}

func groups(name string) ([]string, error) {
	return map[string][]string{"either": {"web*", "or", "ctl*"}, "itself": {"N@itself"}}[name], nil
}

func TestVerdicts(t *testing.T) {
	pillar, err := yaml.Decode([]byte(`
docker: {host: {enabled: true, pkgs: [docker-ce, python-docker]}, empty: {}}
url: "http://x:80"
ports: {80: open}
users: [{name: ann}, {name: bob}]`))
	if err != nil {
		t.Fatal(err)
	}
	for want, targets := range map[Verdict][]string{
		Yes: {
			"I@docker:host", "I@docker:*", "I@docker:host:enabled:TRUE", "I@docker:host:pkgs:python-*", "I@docker:host:pkgs:0:docker-ce",
			"I@url:http://x:80", "I@ports:80:open", "I@users:name:bob", "I@*:host", "I@docker:*:enabled:true", "J@url:ht+p", "I,@docker,host",
			"E@ctl0[12]", "L@a,ctl01.example.org", "N@control", "N@either and *01*", "G@role:etcd", "web* and db* or ctl*", "ctl* not web*",
			"not ( web* or db* )", "G@os:Debian or ctl*",
		},
		No: {
			"I@docker", "I@docker:HOST", "I@docker:ho*", "I@docker:empty:*:x", "J@url:ttp", "E@tl01", "ctl01", "L@ctl01", "N@web",
			"web* and ( db* or ctl* )", "G@role:web", "web* and G@os:Debian", "N@either and web*",
		},
		Undecided: {"G@os:Debian", "not G@os:Debian", "ctl* and S@192.0.2.0/24", "web* or P@os:D.*"},
	} {
		for _, text := range targets {
			expression, err := Parse(text, groups)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := expression.Match(silentHost{pillar.(*value.Dict)}); got != want || err != nil {
				t.Errorf("%s: got %d and %v, want %d", text, got, err, want)
			}
		}
	}
}

func TestMalformed(t *testing.T) {
	for text, want := range map[string]string{
		"a b": "column 3", "and a": "column 1", "a or": "column 5", "( a": "not closed", "a )": "closes nothing", "(a or b)": "touches",
		"not not a": "column 5", "a and E@(": "column 7", "J@key:(": "column 1", "S@192.0.2.1/24": "host bits", "S@x": "neither",
		"R@%cluster": "not supported", "N@itself": "nested", "": "missing", strings.Repeat("( ", 5000): "nested",
	} {
		if _, err := Parse(text, groups); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %.200v, want %q in it", text, err, want)
		}
	}
}
