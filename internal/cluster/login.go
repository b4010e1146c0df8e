package cluster

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Kubernetes signs for no less, and by default for no more.
const shortestLogin, longestLogin = 10 * time.Minute, 365 * 24 * time.Hour

var unsafeInFileName = regexp.MustCompile(`[^A-Za-z0-9@._-]`)

// Person is who a login is for. It has only the rights that the cluster's bindings give to that name and those groups.
type Person struct {
	Name     string
	Groups   []string
	Lifetime time.Duration
}

// Check refuses a login that would pass for a part of Kubernetes, or that nothing could take away again.
func (who Person) Check() error {
	for _, name := range append([]string{who.Name}, who.Groups...) {
		if name == "" || strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("%q cannot be the name of a user or a group", name)
		} else if strings.HasPrefix(name, "system:") {
			return diag.Errorf(diag.Pos{}, "'%s' is a name of Kubernetes' own", name).WithHint("for every right, use --group kubeadm:cluster-admins")
		}
	}
	if who.Lifetime < shortestLogin || who.Lifetime > longestLogin {
		return diag.Errorf(diag.Pos{}, "a login cannot last %s", who.Lifetime).WithHint("give from 10m to 365d")
	}
	return nil
}

// Login writes a kubeconfig for a person. Without a path, it goes beside the cluster's file.
func (s *Session) Login(ctx context.Context, who Person, path string) error {
	p, err := s.read(ctx)
	if err != nil {
		return err
	}
	facts, err := s.brief(p, supply.Supplies{})
	if err != nil {
		return err
	}
	key, request, err := who.request()
	if err != nil {
		return err
	}
	facts.Set("request", request)
	if err := s.play(ctx, "login.yml", facts, failuresOnly{s.Progress}); err != nil {
		return err
	}
	signed := s.result(p.First, "signed").GetString("stdout")
	certificate, _ := base64.StdEncoding.DecodeString(signed) // what is cut short does not parse
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return fmt.Errorf("%s gave no certificate for the key: %w", p.First, err)
	}
	authority := s.result(p.First, "authority").GetString("content")
	text, err := loginText(s.Spec.Name, p.API.Endpoint(), s.Spec.Name+"-"+who.Name, authority, signed, base64.StdEncoding.EncodeToString(key))
	if err != nil {
		return err
	}
	usual := filepath.Join(s.Spec.Dir, s.fileStem()+"-"+unsafeInFileName.ReplaceAllString(who.Name, "_")+".kubeconfig")
	if path, err = s.placeForLogin(cmp.Or(path, usual), text); err != nil {
		return err
	}
	s.Console.Say(fmt.Sprintf("The login of %s ends on %s. It cannot be revoked before.", who.Name,
		pair.Leaf.NotAfter.Format(time.DateTime+" MST")))
	return s.writeLogin(path, text)
}

// request returns a new key in PEM, and the CertificateSigningRequest for it.
func (who Person) request() (key []byte, object *value.Dict, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	asked, err := x509.CreateCertificateRequest(rand.Reader,
		&x509.CertificateRequest{Subject: pkix.Name{CommonName: who.Name, Organization: who.Groups}}, private)
	if err != nil {
		return nil, nil, err
	}
	stored, err := x509.MarshalECPrivateKey(private)
	if err != nil {
		return nil, nil, err
	}
	text := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: asked}))
	object = value.DictOf("apiVersion", "certificates.k8s.io/v1", "kind", "CertificateSigningRequest",
		"metadata", value.DictOf("generateName", "slipway-login-"),
		"spec", value.DictOf("request", text, "signerName", "kubernetes.io/kube-apiserver-client", "usages", []string{"client auth"},
			"expirationSeconds", int64(who.Lifetime.Seconds())))
	return pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: stored}), object, nil
}
