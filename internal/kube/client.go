// Package kube is a small client of the Kubernetes API, for the agent and the controller alike.
// Objects are dicts, as JSON gives them.
package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// Client talks to one API server. It is not safe for concurrent use.
type Client struct {
	// Patience is how long a request is tried again while the server is away or busy.
	Patience time.Duration
	// Warn, if set, hears the server's warnings and ours.
	Warn func(message string)

	config Config
	server *url.URL
	http   *http.Client
	// served holds the resources of each API version that has been asked about.
	served map[string][]Resource
}

// Connect returns a client for the current context of a kubeconfig's text.
func Connect(ctx context.Context, kubeconfig []byte) (*Client, error) {
	file, err := ParseKubeconfig(kubeconfig, "")
	if err != nil {
		return nil, err
	}
	config, err := SelectContext([]Kubeconfig{file}, "")
	if err != nil {
		return nil, err
	}
	return New(ctx, config)
}

// New returns a client, which the caller closes. It sends nothing yet.
func New(ctx context.Context, config Config) (*Client, error) {
	server, err := url.Parse(strings.TrimRight(config.Server, "/"))
	if err != nil || server.Host == "" || (server.Scheme != "https" && server.Scheme != "http") {
		return nil, fmt.Errorf("the API server's address '%s' is not a URL that starts with https://", config.Server)
	}
	c := &Client{Patience: 10 * time.Second, config: config, server: server, served: map[string][]Resource{}}
	if config.Token != "" {
		c.config.plugin = nil
	}
	return c, c.authenticate(ctx)
}

// Close ends the client's connections.
func (c *Client) Close() {
	if c.http != nil {
		c.http.CloseIdleConnections()
	}
}

// authenticate sets up the transport, with fresh credentials if they come from a plugin.
func (c *Client) authenticate(ctx context.Context) error {
	config := &c.config
	if config.plugin != nil {
		given, err := config.plugin.credentials(ctx, config)
		if err != nil {
			return err
		}
		config.Token = given.GetString("token")
		if cert := given.GetString("clientCertificateData"); cert != "" {
			config.Cert, config.Key = []byte(cert), []byte(given.GetString("clientKeyData"))
		}
	}
	security, err := config.tls()
	if err != nil {
		return err
	}
	proxy, err := config.proxy(c.server.Hostname())
	if err != nil {
		return err
	}
	c.Close()
	c.http = &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       90 * time.Second, // the server itself gives up after 60
		Transport: &http.Transport{
			Proxy: http.ProxyURL(proxy), TLSClientConfig: security, TLSHandshakeTimeout: 10 * time.Second,
			DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		},
	}
	return nil
}

func (c *Config) tls() (*tls.Config, error) {
	security := &tls.Config{ServerName: c.ServerName, InsecureSkipVerify: c.Insecure}
	if len(c.CA) > 0 {
		if security.RootCAs = x509.NewCertPool(); !security.RootCAs.AppendCertsFromPEM(c.CA) {
			return nil, errors.New("the certificate authority is not a certificate in PEM form")
		}
	}
	if len(c.Cert)+len(c.Key) == 0 {
		return security, nil
	}
	key := c.Key
	if len(key) == 0 {
		key = c.Cert // one file may hold both
	}
	pair, err := tls.X509KeyPair(c.Cert, key)
	if err != nil {
		return nil, fmt.Errorf("the client's certificate and key: %w", err)
	}
	security.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return security, nil
}

// proxy returns the proxy on the way to host, or nil.
func (c *Config) proxy(host string) (*url.URL, error) {
	if c.Proxy == "" {
		return nil, nil
	}
	address, _ := netip.ParseAddr(host)
	for exempt := range strings.SplitSeq(c.NoProxy, ",") {
		exempt = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(exempt), "*."), ".")
		network, _ := netip.ParsePrefix(exempt)
		if exempt == "*" || network.Contains(address) || (exempt != "" && strings.HasSuffix("."+host, "."+exempt)) {
			return nil, nil
		}
	}
	proxy, err := url.Parse(c.Proxy)
	if err != nil || proxy.Host == "" {
		return nil, errors.New("the proxy is not a URL such as http://proxy:3128")
	}
	return proxy, nil
}

func (c *Client) warn(format string, args ...any) {
	if c.Warn != nil {
		c.Warn(fmt.Sprintf(format, args...))
	}
}
