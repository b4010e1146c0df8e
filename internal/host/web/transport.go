package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

func (c Client) transport() (*http.Transport, error) {
	config, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	return &http.Transport{TLSClientConfig: config, Proxy: c.proxy, DialContext: c.dial, DisableKeepAlives: true, DisableCompression: true}, nil
}

func (c Client) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: c.Insecure}
	if c.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(c.CertFile, cmp.Or(c.KeyFile, c.CertFile))
		if err != nil {
			return nil, fmt.Errorf("cannot load the client certificate: %w", err)
		}
		// Offered whichever authorities the server names, as OpenSSL does.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	if c.Insecure {
		return config, nil
	}
	if config.RootCAs = x509.NewCertPool(); c.CAPath == "" {
		config.RootCAs = systemAuthorities()
	}
	bundle := cmp.Or(c.CAPath, c.Env.Get("SSL_CERT_FILE"))
	text, err := os.ReadFile(bundle)
	if !config.RootCAs.AppendCertsFromPEM(text) && c.CAPath != "" {
		return nil, fmt.Errorf("cannot load authorities from %s: %w", bundle, cmp.Or(err, errors.New("it holds no PEM certificate")))
	}
	return config, nil
}

// systemAuthorities rereads the usual bundles, because Go reads them only once and an earlier task
// may have added to them.
func systemAuthorities() *x509.CertPool {
	for _, path := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"} {
		text, _ := os.ReadFile(path)
		if pool := x509.NewCertPool(); pool.AppendCertsFromPEM(text) {
			return pool
		}
	}
	if pool, err := x509.SystemCertPool(); err == nil {
		return pool
	}
	return x509.NewCertPool()
}

// variable prefers the name in lower case even if it is empty, which is how a task turns off a play's proxy.
func (c Client) variable(name string) string {
	if text, isSet := c.Env.Lookup(name); isSet {
		return text
	}
	return c.Env.Get(strings.ToUpper(name))
}

// proxy reads no_proxy as Python does: names and their subdomains, with no ranges and no
// exception for localhost.
func (c Client) proxy(request *http.Request) (*url.URL, error) {
	address := c.variable(request.URL.Scheme + "_proxy")
	if !c.UseProxy || c.Socket != "" || address == "" || c.variable("no_proxy") == "*" {
		return nil, nil
	}
	for exempt := range strings.SplitSeq(strings.ToLower(c.variable("no_proxy")), ",") {
		exempt = strings.TrimLeft(strings.TrimSpace(exempt), ".")
		for _, host := range []string{request.URL.Hostname(), request.URL.Host} {
			if exempt != "" && strings.HasSuffix("."+strings.ToLower(host), "."+exempt) {
				return nil, nil
			}
		}
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("%s_proxy is not a URL such as http://proxy:3128", request.URL.Scheme) // the reason may quote a password
	}
	return parsed, nil
}

func (c Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if c.Socket != "" {
		network, address = "unix", c.Socket
	}
	conn, err := (&net.Dialer{Timeout: c.Timeout}).DialContext(ctx, network, address)
	if err != nil || c.Timeout <= 0 {
		return conn, err
	}
	return patientConn{conn, c.Timeout}, nil
}

// patientConn fails only when nothing has moved in either direction for the timeout.
type patientConn struct {
	net.Conn
	timeout time.Duration
}

func (c patientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Read(p)
}

func (c patientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}
