package plan

import (
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/cluster/keyring"
	"github.com/slipway-project/slipway/internal/cluster/spec"
)

func TestADeadWorkerHoldsNothingUp(t *testing.T) {
	without := func(p *Plan, err error) []string {
		if err != nil {
			return outline(p, err)
		}
		return append(outline(p, nil), p.Unreached...)
	}
	play(t, func(_ *world, site Site) []string { return without(Up(site)) }, []scenario{
		{"dead", four, four + " w2", func(w *world) { w.switchOff("w1") }, lines("w2 joins", "w1")},
		{"ready, but SSH fails", four, four, func(w *world) { w.off = lines("w1") }, lines("9: cannot work as root on w1")},
		{"never joined", three, four, func(w *world) { w.off = lines("w1") }, lines("9: cannot work as root on w1")},
		{"a control plane", four, four, func(w *world) { w.switchOff("cp3") }, lines("8: cannot work as root on cp3")},
	})
	play(t, func(_ *world, site Site) []string { return without(Renew(site)) }, []scenario{
		{"renew", four, four, func(w *world) { w.switchOff("w1") }, lines("w1")},
	})
	w := built(t, four)
	w.off = lines("w1")
	site := w.site(four)
	site.LeftOut = w.off
	expect(t, without(Up(site)), []string(nil))
}

func TestSettingsThatOnlyAHostCanJudge(t *testing.T) {
	play(t, up, []scenario{
		{"schedule", "cp1", "cp1", func(w *world) {
			w.more = "backups: {schedule: dayly}"
			w.edit("cp1", "", "has=bad-schedule\n")
		}, lines("4: systemd does not take 'dayly'")},
		{"memory", "cp1", "cp1", func(w *world) { w.more = "reserved: {memory: 4Gi}" }, lines("4: this leaves nothing for pods on cp1")},
		{"enough", "cp1", "cp1", func(w *world) { w.more = "reserved: {memory: 3Gi, cpu: 1900m}" }, nil},
	})
}

func TestKeysThatAreEditedOrLost(t *testing.T) {
	ring := keyring.Next(nil, nil, false).Final
	for want, file := range map[string]string{"": string(ring.Text()), "not as Slipway wrote it": string(ring.Text()) + "# mine",
		"no control plane has": ""} {
		w := built(t, three)
		w.edit(three, "", "keys="+ring.State()+"\n")
		if file != "" {
			w.edit("cp2", "", "has=keyring\n")
		}
		site := w.site(three)
		site.Found["cp2"].Keyring = []byte(file)
		servers, err := Look(site).Servers()
		if want == "" {
			expect(t, []any{err, keyring.Next(servers, nil, false).Rings["cp1"]}, []any{nil, ring})
		} else if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyTheFilesOwnTaintsAreTakenOff(t *testing.T) {
	w := built(t, four)
	w.nodes[3].Annotations = map[string]string{TaintsAnnotation: "old:NoSchedule,changed=a:NoExecute,kept:NoSchedule,gone:NoSchedule"}
	for text := range strings.FieldsSeq("old:NoSchedule changed=a:NoExecute kept:NoSchedule theirs:NoSchedule") {
		w.nodes[3].Taints = append(w.nodes[3].Taints, spec.ParseTaint(text))
	}
	p := Look(w.site(four))
	p.Node("w1").Taints = []spec.Taint{spec.ParseTaint("changed=b:NoExecute"), spec.ParseTaint("kept:NoSchedule")}
	expect(t, p.TaintChanges(p.Node("w1")), lines("changed=b:NoExecute", "old:NoSchedule-"))
}

func TestALeavingMemberStillReachesEtcd(t *testing.T) {
	w := built(t, three)
	w.edit("cp2", "", "address=eth0 192.0.2.10/32\naddress=cni0 10.244.1.1/24\naddress=eth1 198.51.100.2/24\n")
	site := w.site("cp2 cp3 cp4")
	expect(t, Look(site).ControlPlaneAddresses(site.Network, true),
		lines("192.0.2.11", "192.0.2.12", "192.0.2.13", "192.0.2.14", "198.51.100.2"))
	expect(t, Look(site).ControlPlaneAddresses(site.Network, false), lines("192.0.2.12", "192.0.2.13", "192.0.2.14", "198.51.100.2"))
}
