package spec

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

func expect(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func parse(t *testing.T, text string) *Spec {
	t.Helper()
	s, err := Parse([]byte(text), filepath.Join(t.TempDir(), "cluster.yml"))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func roles(s *Spec) (all []string) {
	for _, h := range s.Hosts {
		all = append(all, fmt.Sprint(h.Name, " ", h.Role(), " ", s.RunsWorkloads(h)))
	}
	return all
}

func TestFormat1Opens(t *testing.T) {
	s, err := Load("testdata/format1.yml")
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Resolve(func(string) ([]string, error) { return []string{"web1", "web2"}, nil }); err != nil {
		t.Fatal(err)
	}
	dir, _ := filepath.Abs("testdata")
	self := filepath.Join(dir, "format1.yml")
	expect(t, []string{s.Name, s.Version.String(), s.Dir, s.Inventory, s.Blueprint}, []string{"production", "1.34.3", dir, dir, dir})
	expect(t, s.API, API{"192.0.2.10", 9443, true, []string{"api.example.com", "*.k8s.example.com", "198.51.100.7"}})
	expect(t, s.Login, Login{"ops", self, 2222})
	expect(t, roles(s), []string{"cp1 control-plane false", "cp2 control-plane false", "cp3 control-plane true", "web1 worker true",
		"web2 worker true"})
	expect(t, []any{s.Hosts[0].Address, s.Hosts[0].NodeAddress.String(), s.Hosts[2].Labels.Get("disk"),
		s.Hosts[2].Vars.Get("ansible_port"), s.Hosts[4].Pos().Line},
		[]any{"cp1.example.com", "192.0.2.11", "ssd", int64(22), 16})
	expect(t, s.Network, Network{Calico, self, netip.MustParsePrefix("10.32.0.0/12"), netip.MustParsePrefix("10.96.0.0/20"), nil, false})
	expect(t, s.Network.DNSAddress().String(), "10.96.0.10")
	chart := s.Addons.Charts[0]
	expect(t, chart.Values.Get("greeting"), "{{ hello }}") // a string, which is never rendered
	expect(t, s.Addons, Addons{
		Traefik: true, Headlamp: true, TraefikCertificate: self, TraefikKey: self, Manifests: []string{self},
		Charts: []Chart{{"db", "data", "postgres", "https://charts.example.com", "1.2", false, chart.Values}},
	})
	compute, metal := s.Pools[0], s.Pools[1]
	expect(t, []any{compute.InstanceType, compute.Image, compute.Min, compute.Max, compute.DiskGiB, compute.Labels.Get("tier"),
		compute.IsOnAWS(), metal.IsOnAWS()},
		[]any{"m7i.large", "ami-0123456789abcdef0", 1, 5, 40, "batch", true, false})
	expect(t, compute.Taints, []Taint{{"batch", "only", "NoSchedule"}, {"example.com/spot", "", "NoExecute"}})
	expect(t, s.AWS, AWS{"eu-west-1", "ops", "ops", "node", []string{"subnet-0123456789abcdef0"}, []string{"sg-0123456789abcdef0"}})
	expect(t, s.Source, Source{filepath.Join(dir, "site.tar"), "https://mirror.example.com", "registry.example.com:5000/mirror",
		[]string{"nginx:1.29"}})
	expect(t, s.Vars.Get("slipway_patience"), value.Value(int64(600)))
}

func TestDefaults(t *testing.T) {
	const least = "name: a\nversion: v1.33.0\nhosts: [{name: one, role: control-plane}]\n"
	s := parse(t, least+"addons:\nvars:\npools:\n")
	expect(t, s.Network, Network{VXLAN, "", netip.MustParsePrefix("10.244.0.0/16"), netip.MustParsePrefix("10.96.0.0/16"), nil, true})
	expect(t, s.Version, Version{33, 0})
	expect(t, roles(s), []string{"one control-plane true"})
	expect(t, roles(parse(t, least+"pools: [{name: p}]")), []string{"one control-plane false"})
	expect(t, parse(t, least+"vars:\n  slipway_kubelet_config:\n  slipway_patience: 9").Vars.Names(), []string{"slipway_patience"})
	for given, want := range map[string]string{
		"{}": ":6443 external", "{address: 192.0.2.10}": "192.0.2.10:8443 keepalived",
		"{address: lb.example.com, balancer: external}": "lb.example.com:6443 external",
	} {
		api := parse(t, least+"api: "+given).API
		expect(t, api.Endpoint()+" "+api.Balancer(), want)
	}
}

func TestSettingsOfOneLine(t *testing.T) {
	expect(t, parse(t, base).Backups, Backups{Schedule: "00/6:00", Folder: "/var/backups/slipway", Keep: 12})
	expect(t, parse(t, base+"backups: {schedule: never}").Backups.Schedule, "")
	none := parse(t, base+"network: none").Network
	expect(t, []any{none.Plugin, none.EnforcesPolicies, none.Pods.String()}, []any{NoNetwork, false, "10.244.0.0/16"})
	expect(t, fmt.Sprint(parse(t, base+"network: {trusted: [192.0.2.7, 198.51.100.0/24]}").Network.Trusted), "[192.0.2.7/32 198.51.100.0/24]")
	expect(t, parse(t, base+"addons: {metallb: [192.0.2.96/28, 192.0.2.200 - 192.0.2.210, 192.0.2.50]}").Addons.LoadBalancers,
		[]string{"192.0.2.96-192.0.2.111", "192.0.2.200-192.0.2.210", "192.0.2.50-192.0.2.50"})
	for given, want := range map[string][2]int64{"{cpu: 2, memory: 3Gi}": {2000, 3072}, "{cpu: 250m, memory: 512Mi}": {250, 512}, "{}": {}} {
		reserved := parse(t, base+"reserved: "+given).Reserved
		expect(t, [2]int64{reserved.MilliCPUs(), reserved.MiB()}, want)
	}
}

func TestAPrivateKeyAmongTheRecipientsIsNotShown(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cluster.yml")
	if err := os.WriteFile(path, []byte(base+"backups: {recipients: [AGE-SECRET-KEY-1SESAME]}"), 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := Load(path)
	if expectMistakes(t, err, "0: the recipient on line 8"); strings.Contains(diag.Render(err), "SESAME") {
		t.Error(diag.Render(err))
	}
}

func TestAChartsValuesAreReadAsHelmReadsThem(t *testing.T) {
	expect(t, parse(t, base+"addons: {charts: [{name: a, chart: ., values: {mode: 0644}}]}").Addons.Charts[0].Values.Get("mode"),
		value.Value(int64(0o644)))
}

func TestStarter(t *testing.T) {
	address, machines := SampleMachines()
	for count, want := range map[int]string{
		1: "node1 control-plane true",
		2: "node1 control-plane false, node2 worker true",
		3: "node1 control-plane true, node2 control-plane true, node3 control-plane true",
		4: "node1 control-plane false, node2 control-plane false, node3 control-plane false, node4 worker true",
	} {
		s := parse(t, Starter("007", address, machines[:count]))
		expect(t, []string{s.Name, strings.Join(roles(s), ", ")}, []string{"007", want})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	address, machines := SampleMachines()
	text := Starter("a", address, machines)
	for name, saved := range map[string]string{
		"Windows": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "spaces": strings.ReplaceAll(text, "\n", "  \n\n"),
		"markers": "---\n" + text + "...",
	} {
		t.Run(name, func(t *testing.T) {
			got, want := parse(t, saved), parse(t, text)
			expect(t, []any{got.Name, got.Version, got.API, got.Network, got.Addons, roles(got)},
				[]any{want.Name, want.Version, want.API, want.Network, want.Addons, roles(want)})
		})
	}
}

func TestHostsBehindOneAddress(t *testing.T) {
	for _, ports := range [][2]string{{"ansible_port: 2201", ""}, {"", "ansible_port: 2202"}, {"ansible_port: 2201", "ansible_port: 2202"}} {
		s := parse(t, fmt.Sprintf("name: a\nversion: 1.34.3\nhosts: [{name: a, address: gate, role: both, vars: {%s}}, {name: b, "+
			"address: gate, role: worker, vars: {%s}}]", ports[0], ports[1]))
		expect(t, len(s.Hosts), 2)
	}
}

func TestManifestsOfAFolder(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.yaml", "a.json", "notes.txt"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("{}"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text := base + "addons: {manifests: [" + dir + "]}"
	expect(t, parse(t, text).Addons.Manifests, []string{filepath.Join(dir, "a.json"), filepath.Join(dir, "b.yaml")})

	if err := errors.Join(os.Symlink("gone", filepath.Join(dir, "c.yml")),
		os.WriteFile(filepath.Join(dir, "d.yml"), []byte("a: 1\nb: c: d\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
	_, err := Parse([]byte(text), "cluster.yml")
	expectMistakes(t, err, "2: mapping values", "8: c.yml: no such file")
}

func TestLoadRefusesWhatIsMissingOrHuge(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cluster.yml")
	if _, err := Load(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	if err := os.WriteFile(path, make([]byte, maxFileSize+1), 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := Load(path)
	expectMistakes(t, err, "0: larger than 4 MiB")
}

func TestVersions(t *testing.T) {
	for text, want := range map[string]Version{"1.34.3": {34, 3}, "v1.33.10+k3s1": {33, 10}, "1.34": {}, "2.0.0": {}, "": {}} {
		expect(t, ParseVersion(text), want)
	}
	expect(t, []int{Version{33, 10}.Compare(Version{34, 0}), Version{33, 10}.Compare(Version{33, 9}),
		Version{33, 1}.Compare(Version{33, 1})}, []int{-1, 1, 0})
}
