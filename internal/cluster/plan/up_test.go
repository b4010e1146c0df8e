package plan

import (
	"testing"

	"github.com/slipway-project/slipway/internal/cluster/survey"
)

const three, four = "cp1 cp2 cp3", "cp1 cp2 cp3 w1"

func up(_ *world, site Site) []string { return outline(Up(site)) }

func TestUpChangesMembers(t *testing.T) {
	learner := survey.Member{ID: "4", PeerURLs: []string{"https://192.0.2.14:2380"}, IsLearner: true}
	play(t, up, []scenario{
		{"fresh hosts", "", four, nil, lines("found")},
		{"converged", four, four, nil, nil},
		{"interrupted founding", "", three, func(w *world) {
			w.edit("cp2", "", identityFacts(t, "cp2")+"has=authority\nport=2379\n"+
				"founders=cp1=https://192.0.2.11:2380,cp2=https://192.0.2.12:2380,cp3=https://192.0.2.13:2380\n")
		}, lines("found")},
		{"add a worker", three, four, nil, lines("w1 joins")},
		{"remove a worker", four, three, nil, lines("drain w1", "delete w1")},
		{"remove a dead worker", four, three, func(w *world) { w.switchOff("w1") }, lines("delete w1")},
		{"a node that never was in the file stays", four, three, func(w *world) { w.nodes[3].Labels = nil }, nil},
		{"a node whose name is a pattern stays", four, three, func(w *world) { w.nodes[3].Name = "all" }, nil},
		{"one to three", "cp1", three, nil, lines("cp2 joins etcd", "cp3 joins etcd")},
		{"three to one", three, "cp3", nil, lines("drain cp1", "last remove member 1", "delete cp1", "drain cp2", "last remove member 2",
			"delete cp2")},
		{"replace a live control plane", three, "cp4 cp2 cp3", nil, lines("cp4 joins etcd", "drain cp1", "last remove member 1", "delete cp1")},
		{"replace a dead one", three, "cp4 cp2 cp3", func(w *world) { w.switchOff("cp1") },
			lines("cp4 joins etcd", "first remove member 1", "delete cp1")},
		{"a member that lost its disk", three, three, func(w *world) { w.stop("cp1"); delete(w.facts, "cp1") },
			lines("forget member 1", "cp1 joins etcd")},
		{"a dead member's name on a new machine", three, three, func(w *world) {
			w.stop("cp1")
			w.facts["cp1"] = freshFacts("cp9")
		}, lines("forget member 1", "cp1 joins etcd")},
		{"a worker that was just cleared", four, four, func(w *world) { delete(w.facts, "w1") }, lines("w1 joins")},
		{"an interrupted join goes on", three, "cp1 cp2 cp3 cp4 cp5", func(w *world) { w.members = append(w.members, learner) },
			lines("cp4 joins etcd", "cp5 joins etcd")},
		{"an abandoned join is undone", three, three, func(w *world) { w.members = append(w.members, learner) }, lines("first remove member 4")},
		{"a cluster that is down is only started", four, three, func(w *world) { w.stop("cp1", "cp2", "cp3") }, nil},
	})
}

func TestUpKeepsQuorumAndData(t *testing.T) {
	play(t, up, []scenario{
		{"all control planes swapped", four, "cp4 cp5 cp6 w1", nil, lines("6: none of these control planes holds the cluster")},
		{"only a member that is down stays", three, "cp1", func(w *world) { w.stop("cp1") }, lines("6: etcd would lose its quorum")},
		{"join without a quorum", three, "cp1 cp4 cp5", func(w *world) { w.switchOff("cp2", "cp3") },
			lines("7: etcd has no quorum, so cp4", "8: etcd has no quorum, so cp5")},
		{"shrink without a quorum", three, "cp1", func(w *world) { w.switchOff("cp2", "cp3") },
			lines("6: etcd has no quorum, and the file lists only 1 of its 3")},
		{"data of a former member", three, three, func(w *world) { w.members = w.members[:2] },
			lines("8: cp3 holds etcd's data, but is no longer a member")},
		{"other founders", "", three, func(w *world) { w.edit("cp1", "", "founders=cp1=https://192.0.2.11:2380\n") },
			lines("6: an unfinished 'up' began with other")},
		{"an unfinished restore", three, three, func(w *world) { w.edit("cp2", "", "has=restoring\n") },
			lines("7: cp2 is in the middle of a restore")},
		{"a live member's name on a new machine", three, three, func(w *world) {
			w.facts["cp1"], w.nodes[0].IsReady = freshFacts("cp9"), false
		}, lines("6: another machine still runs in the cluster as cp1")},
		{"a live worker's name on a new machine", four, four, func(w *world) { w.facts["w1"] = freshFacts("w9") },
			lines("9: another machine still runs in the cluster as w1")},
		{"the authority is gone", "cp1", "cp1", func(w *world) { w.edit("cp1", "certificate=", "lost=") },
			lines("6: cp1 holds the cluster's data, but not its pki/ca.crt")},
	})
	site := built(t, three).site(three)
	site.Found["cp3"].Etcd.ClusterID = "8"
	expect(t, outline(Up(site)), lines("8: cp1 and cp3 run separate clusters of etcd"))
}

func TestUpLeavesOtherClustersAlone(t *testing.T) {
	play(t, up, []scenario{
		{"another name", four, four, func(w *world) { w.edit("w1", "name=prod", "name=test") }, lines("9: w1 belongs to the cluster 'test'")},
		{"another name, listed first", three, three, func(w *world) {
			w.edit("cp1", "name=prod", "name=test")
			w.changeAuthority("cp1")
		}, lines("6: cp1 belongs to the cluster 'test'")},
		{"another has begun with it", three, four, func(w *world) { w.edit("w1", "", "identity.format=1\nidentity.name=test\n") },
			lines("9: w1 belongs to the cluster 'test'")},
		{"another authority", four, four, func(w *world) { w.changeAuthority("w1") }, lines("9: w1 belongs to another cluster than cp1 does")},
		{"built by other means", three, four, func(w *world) { w.edit("w1", "", "has=kubelet-login\n") },
			lines("9: w1 belongs to a cluster that Slipway did not build")},
		{"someone's etcd", "", three, func(w *world) { w.edit("cp2", "", "has=etcd-data\n") },
			lines("7: cp2 belongs to a cluster that Slipway did not build")},
		{"a later format", four, four, func(w *world) { w.edit("w1", "format=1", "format=2") }, lines("9: w1 was set up in format 2")},
		{"cleared by other means", four, four, func(w *world) { w.edit("w1", "has=authority\nhas=kubelet-login\n", "") },
			lines("9: w1 has joined, but has since lost its keys")},
	})
}

func TestUpRefusesWhatCannotChange(t *testing.T) {
	play(t, up, []scenario{
		{"name", four, four, func(w *world) { w.edit("w1", "node=w1", "node=old") }, lines("9: w1 is in the cluster with the name 'old'")},
		{"role", four, four, func(w *world) { w.edit("w1", "role=worker", "role=pool") }, lines("9: w1 is in the cluster with the role 'pool'")},
		{"address", four, four, func(w *world) { w.edit("w1", "identity.address=192.0.2.21", "identity.address=192.0.2.99") },
			lines("9: w1 is in the cluster with the address")},
		{"API", three, "cp4 cp2 cp3", func(w *world) { w.api = "{address: 192.0.2.9}" },
			lines("3: the cluster was built with the API at 192.0.2.10:8443")},
		{"network", three, three, func(w *world) { w.more = "network: {plugin: calico, pods: 10.1.0.0/16}" },
			lines("4: the cluster was built with the network", "4: the cluster was built with the pods'")},
		{"version", three, three, func(w *world) { w.version = "1.33.7" }, lines("2: the cluster runs 1.33.6, not 1.33.7")},
		{"skipped minor", three, three, func(w *world) { w.version = "1.35.0" }, lines("2: going from 1.33.6 to 1.35.0 skips a minor version")},
	})
}

func TestUpChecksMachines(t *testing.T) {
	play(t, up, []scenario{
		{"everything at once", "", "cp1 cp2 cp3 w1 w2", func(w *world) {
			w.edit("cp1", "cpus=2", "cpus=1")
			w.edit("cp2", "", "port=6443\nport=8443\nport=22\nrunning=haproxy\n")
			w.edit("cp3", "time=1800000000", "time=1800000300")
			w.edit("w1", "x86_64", "riscv64")
			w.edit("w1", "program=apt-get", "")
			w.edit("w1", "9999999", "1024")
			w.switchOff("w2")
		}, lines("6: cp1 is too small", "7: cp2 already listens on port 6443, 8443", "7: cp2 already runs haproxy", "8: the clock of cp3 is 5m0s",
			"9: w1 has the architecture", "9: w1 has no apt-get", "9: w1 has only 1 MiB", "10: cannot work as root on w2")},
		{"Traefik's ports", "", four, func(w *world) { w.more = "addons: {traefik: true}"; w.edit("cp1 w1", "", "port=80\n") },
			lines("9: w1 already listens on port 80")},
		{"one machine twice", "", four, func(w *world) { w.facts["w1"] = freshFacts("cp2") },
			lines("9: cp2 and w1 both have the address 192.0.2.12")},
		{"a clone", "", four, func(w *world) { w.edit("w1", "machine_id=w1", "machine_id=cp1") },
			lines("9: cp1 and w1 have the same machine ID")},
		{"behind NAT", "", four, func(w *world) { w.edit("w1", "login_address=192.0.2.21", "login_address=198.51.100.1") },
			lines("9: cannot tell which address")},
		{"behind NAT, with a route", "", four, func(w *world) { w.edit("w1", "login_address=", "route_source=") }, lines("found")},
		{"subnet overlaps", "", "cp1", func(w *world) { w.more = "network: {services: 192.0.2.128/25}" },
			lines("6: the subnet of cp1, 192.0.2.0/24, overlaps")},
		{"routes across subnets", "", four, func(w *world) { w.more = "network: {plugin: routes}"; w.edit("w1", "/24", "/28") },
			lines("9: w1 is on 192.0.2.16/28")},
		{"API on a host", "", four, func(w *world) { w.api = "{address: 192.0.2.21}" }, lines("3: 192.0.2.21 is an address of w1")},
		{"API elsewhere", "", "cp1", func(w *world) { w.api = "{address: 198.51.100.1}" }, lines("3: 198.51.100.1 is on no subnet of cp1")},
		{"API taken", "", three, func(w *world) { w.edit("cp1", "", "has=api-address-answers\n") }, lines("3: another machine already answers")},
		{"API held by us", three, four, func(w *world) {
			w.edit("cp1", "", "address=eth0 192.0.2.10/32\n")
			w.edit("w1", "", "has=api-address-answers\n")
		}, lines("w1 joins")},
	})
}

func TestOnlyOurOwnLeaverIsCleared(t *testing.T) {
	for name, change := range map[string]func(*world){
		"":          func(*world) {},
		"node":      func(w *world) { w.edit("w1", "node=w1", "node=w2") },
		"cluster":   func(w *world) { w.edit("w1", "name=prod", "name=test") },
		"endpoint":  func(w *world) { w.edit("w1", ":8443", ":6443") },
		"authority": func(w *world) { w.changeAuthority("w1") },
		"reach":     func(w *world) { w.switchOff("w1") },
	} {
		w := built(t, four)
		change(w)
		if owns := Look(w.site(three)).Owns(w.site(four).Found["w1"], "w1"); owns != (name == "") {
			t.Errorf("with another %q, Owns is %v", name, owns)
		}
	}
}

func TestLeaversAddressIsNeverAnOption(t *testing.T) {
	for annotated, want := range map[string]string{"": "192.0.2.21", "w1.example.com": "w1.example.com", "-oProxyCommand=x": "",
		"{{ x }}": ""} {
		w := built(t, four)
		w.nodes[3].Annotations = map[string]string{AddressAnnotation: annotated}
		p, err := Up(w.site(three))
		if err != nil {
			t.Fatal(err)
		}
		expect(t, p.Leaving[0].Address, want)
	}
}

func TestMissingPackages(t *testing.T) {
	w := built(t, "")
	w.edit("cp1 w1", "", "package=containerd.io\npackage=iptables\npackage=nftables\npackage=containernetworking-plugins\n")
	p := Look(w.site("cp1 w1"))
	expect(t, p.MissingPackages(p.Node("cp1"), true), lines("zstd", "haproxy", "keepalived"))
	expect(t, p.MissingPackages(p.Node("w1"), true), lines("zstd"))
}
