package survey

import (
	"encoding/base64"
	"os"
	"reflect"
	"strings"
	"testing"
)

func expect(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestParseHost(t *testing.T) {
	h := ParseHost("Welcome!\r\nmachine=aarch64\r\ncpus=4\nversion=1.34.3\nfounders=a=b,c=d\nport=22\nport=80\naddress=eth0 " +
		"nonsense\naddress=eth1 192.0.2.11/24")
	expect(t, []any{h.Architecture(), h.Number("cpus"), h.Version().String(), h.Fact("founders"), h.All("port"), h.Fact("absent")},
		[]any{"arm64", int64(4), "1.34.3", "a=b,c=d", []string{"22", "80"}, ""})
	expect(t, []bool{h.Holds("192.0.2.11"), h.Holds("192.0.2.1"), h.IsClaimed()}, []bool{true, false, false})
	for _, sign := range []string{"authority", "kubelet-login", "etcd-data"} {
		expect(t, ParseHost("has="+sign).IsClaimed(), true)
	}
}

func TestAuthorityHash(t *testing.T) {
	// openssl x509 -in ca.crt -pubkey -noout | openssl pkey -pubin -outform der | sha256sum
	const want = "sha256:bab5a0b77fa9a5c171e7c2d282ea258502b959c15c0e772ea6f837495456d7e9"
	text, err := os.ReadFile("testdata/ca.crt")
	if err != nil {
		t.Fatal(err)
	}
	encoded := base64.StdEncoding.EncodeToString(text)
	expect(t, HashAuthority(text), want)
	expect(t, ParseHost("certificate=kubelet.conf \ncertificate=pki/ca.crt "+encoded).AuthorityHash(), want)
	expect(t, ParseHost("certificate=pki/etcd/ca.crt "+encoded).AuthorityHash(), "")
	expect(t, ParseHost("certificate=pki/ca.crt "+encoded[:200]).AuthorityHash(), "")
}

func TestParseEtcd(t *testing.T) {
	const list = `{"header": {"cluster_id": "14841639068965178418", "member_id": "10276657743932975437"}, "members": [
		{"ID": "10276657743932975437", "name": "cp1", "peerURLs": ["https://192.0.2.11:2380"], "clientURLs": ["https://192.0.2.11:2379"]},
		{"ID": "42", "peerURLs": ["https://192.0.2.12:2380"], "isLearner": true, "healthy": true}]}`
	e := ParseEtcd(list, []string{"10276657743932975437"})
	expect(t, e, &Etcd{"14841639068965178418", []Member{
		{"10276657743932975437", "cp1", []string{"https://192.0.2.11:2380"}, false, true},
		{"42", "", []string{"https://192.0.2.12:2380"}, true, false},
	}})
	expect(t, []bool{e.HasQuorum(), ParseEtcd(list, nil).HasQuorum(), (*Etcd)(nil).HasQuorum()}, []bool{true, false, false})
	for _, other := range []string{"", `{"error": "etcdserver: no leader"}`, list[:200], strings.Replace(list, `"42"`, `"4,all"`, 1)} {
		expect(t, ParseEtcd(other, nil), (*Etcd)(nil))
	}
}

func TestParseNodes(t *testing.T) {
	expect(t, ParseNodes(`{"items": [{"metadata": {"name": "w1", "labels": {"a": "b"}}, "spec": {"unschedulable": true}, "status": {
		"addresses": [{"type": "Hostname", "address": "w1"}, {"type": "InternalIP", "address": "192.0.2.21"},
			{"type": "InternalIP", "address": "2001:db8::1"}],
		"conditions": [{"type": "Ready", "status": "True"}, {"type": "DiskPressure", "status": "False"}],
		"nodeInfo": {"kubeletVersion": "v1.34.3"}}},
		{"metadata": {"name": "w2"},
			"status": {"conditions": [{"type": "DiskPressure", "status": "True"}, {"type": "Ready", "status": "Unknown"}]}}]}`),
		[]Node{{Name: "w1", Address: "192.0.2.21", Version: "v1.34.3", Labels: map[string]string{"a": "b"}, IsReady: true,
			IsCordoned: true}, {Name: "w2"}})
	expect(t, ParseNodes(`{"items": []}`), []Node{})
	expect(t, ParseNodes(`{"kind": "Status", "code": 403}`), []Node(nil))
}

func TestSwapIsSafeFromLinux64(t *testing.T) {
	for facts, want := range map[string]bool{
		"has=swap\nkernel=6.1.0-25-amd64": true, "has=swap\nkernel=5.15.0": true, "has=swap\nkernel=6.12.4": false, "kernel=5.15.0": false,
	} {
		if ParseHost(facts).MaySwapSecrets() != want {
			t.Errorf("%q: want %v", facts, want)
		}
	}
}
