package plan

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/survey"
	"github.com/slipway-project/slipway/internal/diag"
)

const now = 1_800_000_000

// world is what a survey would find. The hosts cpN are control planes at 192.0.2.1N, and wN are workers at 192.0.2.2N.
type world struct {
	*testing.T
	// facts holds the survey's lines for each host that is not fresh.
	facts   map[string]string
	members []survey.Member
	nodes   []survey.Node
	// off hosts do not answer.
	off []string
	// The file has its version on line 2, its API on line 3, more on line 4, and its hosts from line 6.
	version, api, more string
}

func isPlane(name string) bool { return strings.HasPrefix(name, "cp") }

func addressOf(name string) string {
	if isPlane(name) {
		return "192.0.2.1" + name[2:]
	}
	return "192.0.2.2" + name[1:]
}

func roleOf(name string) string { return (&spec.Host{IsControlPlane: isPlane(name)}).Role() }

func freshFacts(name string) string {
	return fmt.Sprintf("time=%d\nmachine=x86_64\nmachine_id=%s\ncpus=2\nmemory_kib=4194304\ndisk_free_kib=9999999\n"+
		"program=systemd\nprogram=apt-get\nprogram=ip\nprogram=flock\naddress=eth0 %s/24\nlogin_address=%[3]s\n", now, name, addressOf(name))
}

// authority returns the survey's line for one of many authorities, and its hash.
func authority(t *testing.T, number byte) (fact, hash string) {
	key := ed25519.NewKeyFromSeed(slices.Repeat([]byte{number}, ed25519.SeedSize))
	template := &x509.Certificate{NotAfter: time.Unix(now, 0)}
	der, err := x509.CreateCertificate(strings.NewReader(strings.Repeat("1", 64)), template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return "certificate=pki/ca.crt " + base64.StdEncoding.EncodeToString(text) + "\n", survey.HashAuthority(text)
}

// identityFacts are made from the stored sample, so every test here also shows that format 1 is still read.
func identityFacts(t *testing.T, name string) (facts string) {
	sample, err := os.ReadFile("testdata/identity-format1")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.NewReplacer("cp1", name, "control-plane", roleOf(name),
		"192.0.2.11", addressOf(name)).Replace(string(sample))) {
		facts += "identity." + line
	}
	return facts
}

// built returns a healthy cluster of these hosts.
func built(t *testing.T, names string) *world {
	w := &world{T: t, facts: map[string]string{}, version: "1.33.6", api: "{address: 192.0.2.10}"}
	certificate, _ := authority(t, 1)
	for name := range strings.FieldsSeq(names) {
		w.facts[name] = freshFacts(name) + identityFacts(t, name) + certificate + "version=1.33.6\nhas=authority\nhas=kubelet-login\n"
		w.nodes = append(w.nodes, survey.Node{Name: name, Address: addressOf(name), Version: "v1.33.6", IsReady: true,
			Labels: map[string]string{ListedLabel: "true"}})
		if isPlane(name) {
			w.facts[name] += "has=etcd-data\nhas=founded\nhas=authority-keys\n"
			w.members = append(w.members, survey.Member{ID: name[2:], Name: name, PeerURLs: []string{"https://" + addressOf(name) + ":2380"},
				IsHealthy: true})
		}
	}
	return w
}

// edit replaces text in the hosts' facts. With no old text, it adds lines.
func (w *world) edit(names, old, with string) {
	w.Helper()
	for name := range strings.FieldsSeq(names) {
		if w.facts[name] == "" {
			w.facts[name] = freshFacts(name)
		}
		if !strings.Contains(w.facts[name], old) {
			w.Fatalf("%s has no fact %q", name, old)
		}
		w.facts[name] = strings.Replace(w.facts[name], old, with, 1)
	}
}

func (w *world) changeAuthority(names string) {
	old, _ := authority(w.T, 1)
	other, _ := authority(w.T, 2)
	w.edit(names, old, other)
}

// stop ends what the hosts run, though they still answer SSH.
func (w *world) stop(names ...string) {
	healthy := 0
	for i := range w.members {
		if m := &w.members[i]; slices.Contains(names, m.Name) {
			m.IsHealthy = false
		} else if m.IsHealthy {
			healthy++
		}
	}
	for i := range w.members {
		w.members[i].IsHealthy = w.members[i].IsHealthy && healthy > len(w.members)/2
	}
	for i, node := range w.nodes {
		w.nodes[i].IsReady = node.IsReady && !slices.Contains(names, node.Name)
	}
}

func (w *world) switchOff(names ...string) {
	w.stop(names...)
	w.off = append(w.off, names...)
}

// site is a survey for a file that lists these hosts.
func (w *world) site(names string) Site {
	w.Helper()
	text := fmt.Sprintf("name: prod\nversion: %s\napi: %s\n%s\nhosts:\n", w.version, w.api, w.more)
	found := map[string]*survey.Host{}
	for name := range strings.FieldsSeq(names) {
		text += fmt.Sprintf("  - {name: %s, role: %s}\n", name, roleOf(name))
		facts, isKnown := w.facts[name]
		if !isKnown {
			facts = freshFacts(name)
		}
		h := survey.ParseHost(facts)
		if h.HasEtcdData() && len(w.members) > 0 {
			if h.Etcd = (&survey.Etcd{ClusterID: "7", Members: w.members}); h.Etcd.HasQuorum() {
				h.Nodes = w.nodes
			}
		}
		if found[name] = h; slices.Contains(w.off, name) {
			found[name] = &survey.Host{Failure: "no route to host"}
		}
	}
	s, err := spec.Parse([]byte(text), "cluster.yml")
	if err != nil {
		w.Fatal(err)
	}
	return Site{Spec: s, Found: found, From: time.Unix(now, 0), Until: time.Unix(now, 0)}
}

func (w *world) backup() Backup {
	_, hash := authority(w.T, 1)
	identity := map[string]string{}
	for line := range strings.Lines(identityFacts(w.T, "cp1")) {
		key, fact, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(line, "identity.")), "=")
		identity[key] = fact
	}
	maps.DeleteFunc(identity, func(key, _ string) bool { return key == "node" || key == "role" || key == "address" })
	return Backup{Version: spec.Version{Minor: 33, Patch: 1}, Authority: hash, Identity: identity}
}

// outline spells what a plan would do, or each reason to refuse as "LINE: message".
func outline(p *Plan, err error) (lines []string) {
	if mistakes, _ := errors.AsType[diag.List](err); err != nil {
		for _, mistake := range mistakes {
			lines = append(lines, fmt.Sprint(diag.Locate(mistake).Pos.Line, ": ", mistake))
		}
		return lines
	}
	add := func(holds bool, line string) {
		if holds {
			lines = append(lines, line)
		}
	}
	add(p.IsFounding, "found")
	for _, n := range p.Nodes {
		add(n.LostMember != "", "forget member "+n.LostMember)
		add(n.JoinsEtcd, n.Name+" joins etcd")
		add(n.IsNew() && !p.IsFounding && !n.JoinsEtcd, n.Name+" joins")
	}
	for _, l := range p.Leaving {
		add(l.IsReady, "drain "+l.Name)
		add(l.Member != "" && l.IsDown, "first remove member "+l.Member)
		add(l.Member != "" && !l.IsDown, "last remove member "+l.Member)
		add(l.IsRegistered, "delete "+l.Name)
	}
	return lines
}

func expect(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

// scenario is a cluster that was built, what has happened since, and the hosts that its file now lists.
type scenario struct {
	name, built, listed string
	change              func(*world)
	// want has the start of each line of the outline.
	want []string
}

func play(t *testing.T, plan func(*world, Site) []string, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			w := built(t, s.built)
			if s.change != nil {
				s.change(w)
			}
			if got := plan(w, w.site(s.listed)); !slices.EqualFunc(got, s.want, strings.HasPrefix) {
				t.Errorf("got  %q\nwant %q", got, s.want)
			}
		})
	}
}

func lines(all ...string) []string { return all }
