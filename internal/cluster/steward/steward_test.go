package steward

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestWhichCertificatesAreApproved(t *testing.T) {
	given := settings{
		ControlPlanes: map[string]string{"cp1": "192.0.2.11", "cp2": "192.0.2.12"},
		APINames:      []string{"192.0.2.10", "*.api.example"}, Services: netip.MustParsePrefix("10.96.0.0/16"),
	}
	const claims = "192.0.2.10 192.0.2.12 cp2 10.96.0.1 127.0.0.1 Kubernetes.Default. hook.system.svc a.api.example *.default 192.0.2.21"
	nodes := []node{
		{name: "cp1", addresses: []string{"cp1", "192.0.2.11"}, isListed: true, isReady: true},
		{name: "w1", addresses: []string{"w1", "192.0.2.21"}, isListed: true},
		{name: "live", pool: "a", addresses: []string{"live", "192.0.2.31", "live.compute.internal"}, isReady: true},
		{name: "dead", pool: "a", addresses: []string{"dead", "192.0.2.31"}},
		{name: "rogue", pool: "b", addresses: strings.Fields(claims), isReady: true},
	}
	ask := func(signer, user, name, addresses string) request {
		subject := pkix.Name{CommonName: nodeUser + name, Organization: []string{"system:nodes"}}
		asked := request{signer, nodeUser + user, []string{poolsGroup, poolGroup(user)}, &x509.CertificateRequest{Subject: subject}}
		for address := range strings.FieldsSeq(addresses) {
			if ip := net.ParseIP(address); ip != nil {
				asked.IPAddresses = append(asked.IPAddresses, ip)
			} else {
				asked.DNSNames = append(asked.DNSNames, address)
			}
		}
		return asked
	}
	type trial struct {
		asked   request
		refusal string
	}
	administrator := ask(clientSigner, "a", "new", "")
	administrator.Subject.Organization = []string{"system:nodes", "system:masters"}
	trials := []trial{
		{ask(servingSigner, "cp1", "cp1", "cp1 192.0.2.11"), ""},
		{ask(servingSigner, "w1", "w1", "w1 192.0.2.21"), ""},
		{ask(servingSigner, "live", "live", "live 192.0.2.31 live.compute.internal"), ""},
		{ask(servingSigner, "dead", "dead", "192.0.2.31"), `belongs to the node "live"`},
		{ask(servingSigner, "live", "live", "live 192.0.2.99"), "not one of the node's addresses"},
		{ask(servingSigner, "live", "w1", "w1"), "does not come from the node"},
		{ask(servingSigner, "absent", "absent", "absent"), "does not come from the node"},
		{ask(clientSigner, "a", "new", ""), ""},
		{ask(clientSigner, "a", "dead", ""), ""},
		{ask(clientSigner, "b", "dead", ""), "exists already"},
		{ask(clientSigner, "a", "live", ""), "exists already"},
		{ask(clientSigner, "a", "w1", ""), "exists already"},
		{ask(clientSigner, "a", "cp2", ""), "is a control plane"},
		{administrator, "not for a node"},
	}
	for claim := range strings.FieldsSeq(claims) {
		trials = append(trials, trial{ask(servingSigner, "rogue", "rogue", claim), "belongs to"})
	}
	for _, c := range trials {
		if err := given.judge(c.asked, nodes); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s for %s %v %v: got %v, want %q", c.asked.user, c.asked.Subject, c.asked.DNSNames, c.asked.IPAddresses, err, c.refusal)
		}
	}
}

func folderOf(t *testing.T, names string) string {
	dir, files := t.TempDir(), fstest.MapFS{}
	for name := range strings.FieldsSeq(names) {
		files[name] = &fstest.MapFile{Data: []byte(name)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return dir
}

func expectFiles(t *testing.T, dir, want string) {
	t.Helper()
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	})
	if got := strings.Join(names, " "); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOnlyOwnOldBackupsAreDropped(t *testing.T) {
	const kept = "prod-cp1-20260102-000000.backup prod-cp1-20260103-000000.backup prod-cp1-b-20250101-000000.backup prod-cp1-monday.backup"
	dir := folderOf(t, "prod-cp1-20251231-000000.backup prod-cp1-20260101-000000.backup "+kept)
	if err := dropOldest(dir, "prod-cp1", 2); err != nil {
		t.Fatal(err)
	}
	expectFiles(t, dir, kept)
}

func TestBackupTakesAuthoritiesAndOwnFiles(t *testing.T) {
	from, to := folderOf(t, "admin.conf pki/apiserver.key pki/apiserver.yml pki/ca.key pki/etcd/ca.crt pki/etcd/peer.crt elsewhere/key"),
		t.TempDir()
	for link, target := range map[string]string{"linked": "../elsewhere", "dangling": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(from, "pki", link)); err != nil {
			t.Fatal(err)
		}
	}
	if err := copyKeys(from, to, "pki"); err != nil {
		t.Fatal(err)
	}
	expectFiles(t, to, "pki/apiserver.yml pki/ca.key pki/etcd/ca.crt pki/linked/key")
}
