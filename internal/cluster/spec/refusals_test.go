package spec

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
)

// base has seven lines, and ends in its hosts.
const base = `name: prod
version: 1.34.3
api: {address: 192.0.2.10}
hosts:
  - {name: cp1, address: 192.0.2.11, role: control-plane}
  - {name: cp2, address: 192.0.2.12, role: control-plane}
  - {name: cp3, address: 192.0.2.13, role: control-plane}
`

// expectMistakes takes each as "LINE: some of its words".
func expectMistakes(t *testing.T, err error, want ...string) {
	t.Helper()
	all, isList := errors.AsType[diag.List](err)
	if !isList && err != nil {
		all = diag.List{err}
	}
	if len(all) != len(want) {
		t.Fatalf("got %d mistakes, want %q:\n%v", len(all), want, err)
	}
	for i, mistake := range all {
		got := diag.Locate(mistake)
		line, words, _ := strings.Cut(want[i], ": ")
		if fmt.Sprint(got.Pos.Line) != line || !strings.Contains(got.Message+"; "+got.Hint, words) {
			t.Errorf("got %d: %s; %s\nwant %s", got.Pos.Line, got.Message, got.Hint, want[i])
		}
	}
}

func changed(old, with string) string { return strings.Replace(base, old, with, 1) }

func TestRefusals(t *testing.T) {
	const api, onAWS = "{address: 192.0.2.10}", "name: p, instance_type: m7i.large, image: ami-01234567, "
	var manyLabels string
	for i := range mostTagged + 1 {
		manyLabels += fmt.Sprintf("l%d: a,", i)
	}
	for _, c := range []struct{ text, want string }{
		{"", "1: not a cluster's file"},
		{"- hosts: all", "1: not a cluster's file"},
		{base + "format: 2\nnews: 1", "8: reads format 1, not 2"},
		{base + "name: again", "8: 'name' is given twice"},
		{base + "networks: {}", "8: did you mean 'network'?"},
		{base + "ssh: {port: 022}", "8: YAML reads 022 as 18"},
		{base + "vars: {slipway_apiserver_args: {a: 1:30}}", "8: YAML reads 1:30 as 90"},
		{base + "ssh: {port: '22'}", "8: take the quotes away"},
		{base + "addons: {traefik: 'false'}", "8: take the quotes away"},
		{changed("name: prod", "name: Prod; reboot"), "1: 'name' cannot be"},
		{changed("name: prod", `name: "prod\n"`), "1: 'name' cannot be"},
		{changed("name: prod", ""), "2: needs 'name'"},
		{changed("1.34.3", "1.34"), "2: all three numbers"},
		{changed("1.34.3", "1.31.9"), "2: too old"},

		{base + "network:\n  pods: 10.96.0.0/12\n", "9: overlaps the Services' range"},
		{base + "network:\n  pods: 10.0.0.0/16\n  services: 10.0.8.0/24", "10: overlaps the Services' range"},
		{base + "network: {pods: 10.244.1.0/16}", "8: did you mean 10.244.0.0/16?"},
		{base + "network: {pods: 'fd00::/48'}", "8: not an IPv4 range"},
		{base + "network: {pods: 10.244.0.0/24}", "8: cannot be a /24"},
		{base + "network: {services: 10.96.0.0/11}", "8: cannot be a /11"},
		{base + "network: {pods: 10.244.0.0/23}", "8: too small for 3 nodes"},
		{base + "network: {plugin: flanel}", "8: did you mean 'flannel'?"},
		{base + "network: {manifest: .}", "8: has no manifest"},
		{base + "network: cilium", "8: 'network' cannot be"},
		{base + "network: {plugin: calico, policies: false}", "8: up to the plugin"},
		{base + "network: {trusted: [monitor.example.com]}", "8: not an IPv4 range"},
		{base + "addons: {metallb: [192.0.2.0/24]}", "8: holds 192.0.2.10"},
		{base + "addons: {metallb: [192.0.2.30-192.0.2.20]}", "8: not a range"},
		{base + "addons: {metallb: [10.96.4.0/24]}", "8: for pods or Services"},
		{base + "backups: {folder: /etc/kubernetes/saved}", "8: a restore clears /etc/kubernetes"},
		{base + "backups: {folder: /srv/../etc}", "8: 'folder' cannot be"},
		{base + "backups: {keep: 0}", "8: 'keep' cannot be 0"},
		{base + "control_plane: {files: [.]}", "8: is a folder"},
		{base + "control_plane: {mounts: [{path: /etc/kubernetes/pki/}]}", "8: has a mount at /etc/kubernetes/pki already"},
		{base + "reserved: {memory: 1G}", "8: 512Mi or 2Gi"},
		{base + "  - {name: w1, role: worker, taints: ['a=b:NoSchedule', 'a:NoSchedule']}", "8: a:NoSchedule is given twice"},

		{base + "  - {name: cp4, role: both}", "8: 4 control planes make an even number"},
		{changed("13, role: control-plane", "13, role: worker"), "6: 2 control planes make an even number"},
		{strings.ReplaceAll(base, "control-plane", "worker"), "5: no host is a control plane"},
		{base + "  - {name: w, address: 192.0.2.12, role: worker}", "8: also the address of 'cp2', on line 6"},
		{base + "  - {name: w, node_address: 192.0.2.12, role: worker, vars: {ansible_port: 2}}", "8: also the address of 'cp2'"},
		{base + "  - {name: w, address: 192.0.2.12, role: worker, vars: {ansible_port: 22}}", "8: also the address of 'cp2'"},
		{base + "  - {name: w, address: 192.0.2.10, role: worker}", "8: also the API's address"},
		{base + "  - {name: w, address: 10.244.3.4, role: worker}", "8: is inside 10.244.0.0/16"},
		{base + "  - {name: w, address: -oProxyCommand=x, role: worker}", "8: 'address' cannot be"},
		{base + "  - {name: w, address: a, role: worker, vars: {ansible_host: b}}", "8: both say where"},
		{base + "  - {name: w, node_address: w.example.com, role: worker}", "8: not an IPv4 address"},
		{base + "  - {name: cp1, role: worker}", "8: also on line 5"},
		{base + "  - {name: $(reboot), role: worker}", "8: cannot be a node's name"},
		{base + "  - {name: 127.0.0.1, role: worker}", "8: cannot be a node's name"},
		{base + "  - {name: w, role: master}", "8: one of: control-plane, worker, both"},
		{base + "  - {role: worker}", "8: needs a name"},
		{base + "  - {name: w, target: web, role: worker}", "8: either 'target'"},
		{base + "  - {name: w, role: worker, labels: {ssd: true}}", "8: in quotes"},
		{base + "  - {name: w, role: worker, labels: {slipway/pool: p}}", "8: Slipway's own"},

		{changed(api, "{}"), "3: need one address"},
		{changed(api, "{address: 10.96.0.9}"), "3: is inside 10.96.0.0/16"},
		{changed(api, "{address: api.example.com}"), "3: keepalived needs an IPv4 address"},
		{changed(api, "{address: 192.0.2.300, balancer: external}"), "3: neither an address nor a DNS name"},
		{changed(api, "{address: 192.0.2.10, names: ['api.example.com:6443']}"), "3: with no port"},
		{changed(api, "{address: 192.0.2.10, port: 6443}"), "3: itself listens on port 6443"},
		{changed(api, "{address: 192.0.2.10, port: 443}") + "addons: {traefik: true}", "3: Traefik takes port 443"},

		{base + "ssh: {key: missing}", "8: cannot read"},
		{base + "addons: {manifests: [missing]}", "8: cannot read"},
		{base + "addons: {manifests: [.]}", "8: holds no manifest"},
		{base + "addons: {traefik: {key: .}}", "8: needs both 'certificate' and 'key'"},
		{base + "addons: {charts: [{name: a, chart: 'oci://x/y'}]}", "8: needs a version"},
		{base + "addons: {charts: [{name: a, chart: ., version: '1'}]}", "8: only one version"},
		{base + "addons: {charts: [{name: a, chart: ., namespace: x --all}]}", "8: 'namespace' cannot be"},
		{base + "addons: {charts: [{name: a, chart: .}, {name: a, chart: .}]}", "8: given twice"},
		{base + "vars: {slipway_patience: 5m}", "8: must be a whole number"},
		{base + "vars: {slipway_vrrp_id: 256}", "8: cannot be 256"},
		{base + "vars: {slipway_worker_batch: 0%}", "8: cannot be \"0%\""},
		{base + "vars: {slipway_dns_upstreams: 192.0.2.53}", "8: must be a list"},
		{base + "vars: {slipway_apiserver_args: {--v: 2}}", "8: without its dashes"},
		{base + "vars: {slipway_apiserver_args: {enable-admission-plugins: [a, b]}}", "8: must be text"},

		{base + "pools: [{name: p}, {name: p}]", "8: given twice"},
		{base + "pools: [{name: p, image: ami-01234567}]", "8: needs 'instance_type', 'image' and 'size'"},
		{base + "pools: [{name: p, disk_gib: 20}]", "8: needs 'instance_type'"},
		{base + "pools: [{name: p, taints: [batch]}]", "8: NoSchedule"},
		{base + "pools: [{name: p, taints: ['a=1:NoExecute', 'a=2:NoExecute']}]", "8: given twice"},
		{base + "pools: [{name: p, labels: {a: $(reboot)}}]", "8: 'a' cannot be"},
		{base + "pools: [{name: p, labels: {node-role.kubernetes.io/x: ''}}]", "8: may not give itself"},
		{base + "pools: [{" + onAWS + "size: {min: 3, max: 2}}]", "8: above the greatest"},
		{base + "pools: [{" + onAWS + "size: {min: 1, max: 254}}]", "1: too small for 257 nodes"},
		{base + "pools: [{" + onAWS + "size: {min: 1, max: 2}}]\nnetwork: {plugin: routes}", "9: a VPC does not carry"},
		{base + "pools: [{" + onAWS + "size: {min: 1, max: 2}, labels: {" + manyLabels + "}}]", "8: 44 labels and taints"},
		{base + "pools: [{" + onAWS + "size: {min: 1, max: 2}, labels: {" + strings.Repeat("a", 81) + "/b: c}}]", "8: too long for a tag"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := Parse([]byte(c.text), t.TempDir()+"/cluster.yml")
			expectMistakes(t, err, c.want)
		})
	}
}

func TestAllMistakesComeAtOnceAndInOrder(t *testing.T) {
	_, err := Parse([]byte(base+"  - {name: cp4, address: 192.0.2.11, role: both}\nnetwork: {services: 10.244.0.0/20}"), "cluster.yml")
	expectMistakes(t, err, "8: also the address", "8: even number", "9: overlaps")
}

func TestTargetsAreCheckedOnceResolved(t *testing.T) {
	resolve := func(role string, err error, names ...string) error {
		return parse(t, base+"  - {target: more, role: "+role+"}").Resolve(func(string) ([]string, error) { return names, err })
	}
	expectMistakes(t, resolve("both", nil, "a", "b"))
	expectMistakes(t, resolve("both", nil, "a"), "8: even number")
	expectMistakes(t, resolve("worker", nil), "8: picks no host")
	expectMistakes(t, resolve("worker", nil, "cp2", "Web_1"), "8: also on line 6", "8: cannot be a node's name")
	expectMistakes(t, resolve("worker", errors.New("no such matcher")), "8: no such matcher")
}

func TestCheckVars(t *testing.T) {
	known := []string{"slipway_patience", "slipway_kubelet_config"}
	const host = "  - {name: w, role: worker, vars: {slipway_patience: 9, slipway_kubelet_config: {maxPods: 9}}}\n"
	expectMistakes(t, parse(t, base+"vars: {ansible_user: a, slipway_kubelet_config: {}}").CheckVars(known))
	expectMistakes(t, parse(t, base+"vars: {slipway_patiense: 9}").CheckVars(known), "8: did you mean 'slipway_patience'?")
	expectMistakes(t, parse(t, base+host).CheckVars(known), "8: 'slipway_kubelet_config' cannot be set for one host")
	expectMistakes(t, parse(t, base+host+"blueprint: .").CheckVars(known))
}

func TestUnknownPool(t *testing.T) {
	_, err := parse(t, base+"pools: [{name: compute}]").Pool("comptue")
	expectMistakes(t, err, "8: did you mean 'compute'?")
}
