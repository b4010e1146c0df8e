package states_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/host/pki"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

func TestSigningByAnotherHost(t *testing.T) {
	dir, ca, node, outsider := t.TempDir(), newMinion("ca"), newMinion("web1"), newMinion("db1")
	node.peers, outsider.peers = []salt.Minion{ca}, []salt.Minion{ca}
	ca.pillar = decode(t, fmt.Sprintf(`x509_signing_policies: {web: [minions: 'web*', signing_private_key: %[1]s/ca.key, signing_cert: %[1]s/ca.crt,
  O: Policy, basicConstraints: 'CA:FALSE', extendedKeyUsage: 'critical,serverAuth', authorityKeyIdentifier: 'keyid,issuer:always', days_valid: 40]}`, dir))
	apply := func(m *localMinion, name, declaration string, want salt.Outcome, changes bool) {
		t.Helper()
		result, err := m.apply(t.Context(), dir+"/"+name, decode(t, strings.ReplaceAll(declaration, "DIR", dir)), want == salt.Pending)
		if err != nil || result.Outcome != want || (result.Changes.Len() > 0) != changes {
			t.Fatalf("%s: got %v, %q, %s, %v", declaration, result.Outcome, result.Comment, value.Repr(result.Changes), err)
		}
	}
	const key = "x509.private_key_managed: [bits: 1024, mode: 600]"
	const leaf = "x509.certificate_managed: [ca_server: ca, signing_policy: web, public_key: DIR/web.key, CN: web, O: Mine, basicConstraints: 'CA:TRUE', " +
		"days_remaining: 30, subjectAltName: 'DNS:web.test, IP:192.0.2.1']"
	for _, first := range []bool{true, false} {
		apply(ca, "ca.key", key, salt.Succeeded, first)
		apply(ca, "ca.crt", "x509.certificate_managed: [signing_private_key: DIR/ca.key, CN: CA, basicConstraints: 'critical CA:true', "+
			"keyUsage: 'critical,cRLSign,keyCertSign', subjectKeyIdentifier: hash, authorityKeyIdentifier: 'keyid,issuer:always']", salt.Succeeded, first)
		apply(node, "web.key", key, salt.Succeeded, first)
		apply(node, "web.crt", leaf, salt.Succeeded, first)
	}
	apply(node, "web.crt", strings.Replace(leaf, "web.test", "other.test", 1), salt.Pending, true)
	apply(node, "web.crt", strings.Replace(leaf, "days_remaining: 30", "days_remaining: 50", 1), salt.Pending, true)
	apply(outsider, "db.crt", leaf, salt.Failed, false)

	issued, err := pki.Certificate(read(t, dir+"/web.crt"))
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(t, dir+"/ca.crt")))
	for _, name := range []string{"web.test", "192.0.2.1"} {
		if _, err := issued.Verify(x509.VerifyOptions{Roots: roots, DNSName: name}); err != nil {
			t.Error(err)
		}
	}
	if issued.IsCA || !slices.Equal(issued.Subject.Organization, []string{"Policy"}) {
		t.Errorf("the request overrode the policy: %v, CA %t", issued.Subject, issued.IsCA)
	}
	if traffic := strings.Join(slices.Concat(ca.traffic, node.traffic), "\n"); strings.Contains(traffic, "PRIVATE KEY") {
		t.Errorf("a private key left its host:\n%s", traffic)
	}
}

func TestReadingPEMFiles(t *testing.T) {
	dir, m := t.TempDir(), newMinion("node")
	m.expect(t, dir+"/key", "x509.private_key_managed: [bits: 1024]", salt.Succeeded, true)
	m.expect(t, dir+"/a.crt", "x509.certificate_managed: [CN: web, signing_private_key: "+dir+"/key]", salt.Succeeded, true)
	text := read(t, dir+"/a.crt")
	oneLine := strings.ReplaceAll(text, "\n", "") // as a certificate often is in a pillar
	for _, changes := range []bool{true, false} {
		m.expect(t, dir+"/b.crt", "x509.pem_managed: [text: '"+oneLine+"']", salt.Succeeded, changes)
	}
	ask := func(function, argument string) value.Value {
		returned, err := m.Call(t.Context(), salt.Call{Function: function, Args: []value.Value{argument}})
		if err != nil {
			t.Fatalf("%s: %v", function, err)
		}
		return returned.Value
	}
	block, _ := pem.Decode([]byte(text))
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	publicKey := string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: certificate.RawSubjectPublicKeyInfo}))
	about := ask("x509.read_certificate", dir+"/b.crt").(*value.Dict)
	for _, c := range []struct{ got, want value.Value }{
		{ask("x509.get_pem_entry", oneLine), text},
		{ask("x509.get_pem_entries", dir+"/*.crt"), value.DictOf(dir+"/a.crt", text, dir+"/b.crt", text)},
		{ask("x509.get_public_key", dir+"/key"), publicKey},
		{about.Get("Subject"), value.DictOf("CN", "web")},
		{about.Get("Not After"), certificate.NotAfter.Format(time.DateTime)},
	} {
		if !value.Equal(c.got, c.want) {
			t.Errorf("got %s, want %s", value.Repr(c.got), value.Repr(c.want))
		}
	}
}
