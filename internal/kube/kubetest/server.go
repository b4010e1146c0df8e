//go:build apiserver

// Package kubetest runs a real API server on loopback, from the kube-apiserver and etcd on PATH.
// No controller runs, so tests write statuses themselves.
package kubetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/kube"
)

// Server is a running API server.
type Server struct {
	URL string
	// Token is an administrator's. CA and Kubeconfig are paths.
	Token, CA, Kubeconfig string
}

// Start returns a server that is ready, and that ends with the test.
func Start(t testing.TB) Server {
	t.Helper()
	dir, ports := t.TempDir(), freePorts(t, 3)
	s := Server{URL: "https://127.0.0.1:" + ports[0], Token: rand.Text(), CA: dir + "/apiserver.crt", Kubeconfig: dir + "/kubeconfig"}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	check(t, err)
	// The administrator's certificate is its own authority, and its key also signs the accounts' tokens.
	admin := &x509.Certificate{Subject: pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, admin, admin, key.Public(), key)
	check(t, err)
	check(t, os.WriteFile(dir+"/admin.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	kubeconfig := fmt.Appendf(nil, `{current-context: test, contexts: [{name: test, context: {cluster: test, user: admin}}],
  clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}],
  users: [{name: admin, user: {client-certificate: %q, client-key: %q}}]}`, s.URL, s.CA, dir+"/admin.crt", dir+"/accounts.key")
	check(t, os.WriteFile(s.Kubeconfig, kubeconfig, 0o600))
	check(t, os.WriteFile(dir+"/accounts.key", pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), 0o600))
	check(t, os.WriteFile(dir+"/tokens", []byte(s.Token+",admin,admin,system:masters\n"), 0o600))

	store := "http://127.0.0.1:" + ports[1]
	start(t, dir, "etcd", "--unsafe-no-fsync", "--listen-client-urls", store, "--advertise-client-urls", store, "--listen-peer-urls", "http://127.0.0.1:"+ports[2])
	start(t, dir, "kube-apiserver", "--etcd-servers", store, "--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", ports[0],
		"--endpoint-reconciler-type", "none", "--cert-dir", dir, "--client-ca-file", "admin.crt", "--token-auth-file", "tokens", "--authorization-mode", "RBAC",
		"--service-account-key-file", "accounts.key", "--service-account-signing-key-file", "accounts.key", "--service-account-issuer", s.URL,
		"--service-cluster-ip-range", "10.96.0.0/16", "--disable-admission-plugins", "ServiceAccount")
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if err := probe(t, kubeconfig); err == nil {
			return s
		} else if time.Now().After(deadline) {
			log, _ := os.ReadFile(dir + "/kube-apiserver.log")
			t.Fatalf("the API server did not come up: %v\n%s", err, log)
		}
	}
}

// probe looks for what the server makes once it has started.
func probe(t testing.TB, kubeconfig []byte) error {
	client, err := kube.Connect(t.Context(), kubeconfig)
	if err != nil {
		return err
	}
	defer client.Close()
	service, err := client.Get(t.Context(), kube.Resource{APIVersion: "v1", Plural: "services", Namespaced: true}, "default", "kubernetes")
	if err == nil && service == nil {
		return os.ErrNotExist
	}
	return err
}

func start(t testing.TB, dir, program string, args ...string) {
	log, err := os.Create(filepath.Join(dir, program+".log"))
	check(t, err)
	defer log.Close()
	command := exec.Command(program, args...)
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	check(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
}

func freePorts(t testing.TB, count int) (ports []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
