package plan

import (
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/survey"
)

func cleared(nodes []*Node) []string {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return lines("clear [" + strings.Join(names, " ") + "]")
}

func TestUpgrade(t *testing.T) {
	to := func(version string, more ...func(*world)) func(*world) {
		return func(w *world) {
			w.version = version
			for _, change := range more {
				change(w)
			}
		}
	}
	begun := func(w *world) { w.edit("cp1", "", "upgrading=1.34.3\n") }
	play(t, func(_ *world, site Site) []string { return outline(Upgrade(site)) }, []scenario{
		{"patch", four, four, to("1.33.9"), nil},
		{"minor", four, four, to("1.34.3"), nil},
		{"goes on", four, four, to("1.34.3", begun), nil},
		{"skips a minor", four, four, to("1.35.0"), lines("2: going from 1.33.6 to 1.35.0 skips")},
		{"skips one on a worker", four, four, to("1.35.0", func(w *world) { w.edit(three, "version=1.33.6", "version=1.34.3") }),
			lines("2: going from 1.33.6 to 1.35.0 skips")},
		{"back", four, four, to("1.33.3"), lines("2: the cluster runs 1.33.6, and cannot go back")},
		{"back from half way", four, four, begun, lines("2: the cluster runs 1.34.3, and cannot go back")},
		{"not built", "", four, nil, lines("1: the cluster 'prod' has not been built")},
		{"a member is down", four, four, to("1.34.3", func(w *world) { w.stop("cp2") }), lines("7: etcd is down on cp2")},
		{"all is down", four, four, to("1.34.3", func(w *world) { w.stop("cp1", "cp2") }), lines("3: the cluster does not answer")},
		{"with a new host", three, four, to("1.34.3"), lines("9: w1 has not joined yet")},
		{"with a leaver", four, three, to("1.34.3"), lines("6: w1 is still in the cluster")},
		{"an old pool node", three, three, to("1.34.3", func(w *world) {
			w.nodes = append(w.nodes,
				survey.Node{Name: "i-1", Version: "v1.30.1"})
		}), lines("2: the node i-1 runs 1.30.1")},
	})
	w, target := built(t, three), spec.Version{Minor: 34, Patch: 3}
	expect(t, Look(w.site(three)).HasBegunUpgrade(target), false)
	begun(w)
	expect(t, Look(w.site(three)).HasBegunUpgrade(target), true)
}

func TestRenew(t *testing.T) {
	play(t, func(_ *world, site Site) []string { return outline(Renew(site)) }, []scenario{
		{"healthy", four, four, nil, nil},
		{"expired", four, four, func(w *world) { w.members = nil }, nil},
		{"a member is down", four, four, func(w *world) { w.stop("cp3") }, lines("8: etcd is down on cp3")},
	})
}

func TestJoin(t *testing.T) {
	play(t, func(_ *world, site Site) []string { return outline(Join(site)) }, []scenario{
		{"a worker is off", four, four, func(w *world) { w.switchOff("w1") }, nil},
		{"the file is ahead", three, three, func(w *world) { w.version = "1.34.3" }, lines("2: the cluster runs 1.33.6, not 1.34.3")},
		{"down", three, three, func(w *world) { w.stop("cp1", "cp2") }, lines("3: the cluster does not answer")},
	})
}

func TestReadAsksOneOfOurOwn(t *testing.T) {
	play(t, func(_ *world, site Site) []string {
		p, err := Read(site)
		if err != nil {
			return outline(p, err)
		}
		return lines(p.First)
	}, []scenario{
		{"healthy", three, three, nil, lines("cp1")},
		{"one is off", three, three, func(w *world) { w.switchOff("cp1") }, lines("cp2")},
		{"one is new", three, "cp4 cp2 cp3", nil, lines("cp2")},
		{"one is another's", three, three, func(w *world) { w.edit("cp1", "name=prod", "name=test") }, lines("cp2")},
		{"one is a namesake's", three, three, func(w *world) { w.edit("cp1", "192.0.2.10:", "192.0.2.9:") }, lines("cp2")},
		{"all are another's", three, three, func(w *world) { w.edit(three, "name=prod", "name=test") },
			lines("6: cp1 belongs to the cluster 'test'")},
		{"all are off", "cp1", "cp1", func(w *world) { w.switchOff("cp1") }, lines("6: cannot work as root on cp1")},
	})
}

func TestReset(t *testing.T) {
	reset := func(names ...string) func(*world, Site) []string {
		return func(_ *world, site Site) []string {
			p, err := Reset(site, names)
			if err != nil {
				return outline(p, err)
			}
			return cleared(p.Nodes)
		}
	}
	play(t, reset(), []scenario{
		{"only what is ours", three, four, nil, lines("clear [cp1 cp2 cp3]")},
		{"another's host", four, four, func(w *world) { w.edit("w1", "name=prod", "name=test") }, lines("9: w1 belongs to the cluster 'test'")},
		{"a namesake's host", four, four, func(w *world) { w.changeAuthority("w1") }, lines("9: w1 belongs to another cluster")},
		{"a whole namesake", "cp1", "cp1", func(w *world) { w.api = "{address: 192.0.2.9}" },
			lines("6: cp1 belongs to a cluster 'prod' whose API is at 192.0.2.10:8443")},
		{"one is off", four, four, func(w *world) { w.switchOff("w1") }, lines("9: cannot work as root on w1")},
	})
	play(t, reset("cp1"), []scenario{
		{"one member", four, four, func(w *world) { w.switchOff("w1") }, lines("clear [cp1]")},
		{"the one that is down", three, three, func(w *world) { w.stop("cp1") }, lines("clear [cp1]")},
		{"while another is down", three, three, func(w *world) { w.stop("cp2") }, lines("6: without cp1, etcd has no quorum")},
		{"the only one", "cp1 w1", "cp1 w1", nil, lines("6: without cp1, etcd has no quorum")},
	})
	play(t, reset("cp1", "cp2"), []scenario{{"two of three", three, three, nil, lines("6: without cp1", "7: without cp2")}})
	play(t, reset("w7"), []scenario{{"unknown", three, three, nil, lines("6: the file has no host 'w7'")}})
}

func TestRestore(t *testing.T) {
	restore := func(change func(*Backup)) func(*world, Site) []string {
		return func(w *world, site Site) []string {
			backup := w.backup()
			change(&backup)
			p, stale, err := Restore(site, backup)
			if err != nil {
				return outline(p, err)
			}
			return append(outline(p, nil), cleared(stale)...)
		}
	}
	play(t, restore(func(*Backup) {}), []scenario{
		{"fresh hosts", "", four, nil, lines("found", "clear []")},
		{"in place", four, four, nil, lines("found", "clear [cp1 cp2 cp3]")},
		{"after a lost quorum", four, "cp1 cp4 cp5 w1", func(w *world) { w.switchOff("cp2", "cp3") }, lines("found", "clear [cp1]")},
		{"over a cluster that took its place", four, four, func(w *world) { w.changeAuthority(four) }, lines("found", "clear [cp1 cp2 cp3 w1]")},
		{"after an upgrade", four, four, func(w *world) { w.edit(four, "version=1.33.6", "version=1.34.3") },
			lines("found", "clear [cp1 cp2 cp3 w1]")},
		{"after an interrupted clearing", "", "cp1", func(w *world) { w.edit("cp1", "", identityFacts(t, "cp1")+"version=1.33.6\n") },
			lines("found", "clear [cp1]")},
		{"another's host", four, four, func(w *world) { w.edit("w1", "name=prod", "name=test") }, lines("9: w1 belongs to the cluster 'test'")},
		{"a namesake's host", four, four, func(w *world) {
			w.changeAuthority("w1")
			w.edit("w1", "192.0.2.10:", "192.0.2.9:")
		}, lines("9: w1 belongs to a cluster 'prod' whose API is at 192.0.2.9:8443")},
		{"a member would be left running", three, "cp1 cp2 cp4", nil, lines("6: cp3 still runs this cluster's etcd")},
		{"an image with no etcdutl", three, three, func(w *world) { w.version = "1.33.5" },
			lines("2: the etcd image of Kubernetes 1.33.5 has no")},
		{"another minor", "", three, func(w *world) { w.version = "1.34.3" }, lines("2: the backup is of Kubernetes 1.33.1")},
		{"other ranges", "", three, func(w *world) { w.more = "network: {services: 10.1.0.0/16}" },
			lines("4: the backup was made with the Services' range")},
	})
	play(t, restore(func(b *Backup) { b.Identity["name"] = "test" }),
		[]scenario{{"another's backup", three, three, nil, lines("1: the backup is of the cluster 'test'")}})
	play(t, restore(func(b *Backup) { b.Authority = "" }),
		[]scenario{{"no authority", three, three, nil, lines("0: the backup's pki/ca.crt is not a certificate")}})
}
