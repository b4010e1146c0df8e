package galaxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/galaxy/archive"
	"github.com/slipway-project/slipway/internal/ansible/keyvalue"
	"github.com/slipway-project/slipway/internal/diag"
)

const defaultTimeout = time.Minute

// Server is a Galaxy server, or any host that files are downloaded from.
type Server struct {
	Name, URL                 string
	Token, Username, Password string
	IgnoreCerts               bool
	Timeout                   time.Duration

	// refusal is reported when the server is first needed, so that others in the list stay usable.
	refusal   error
	client    *http.Client
	root      string
	endpoints map[string]string
}

// Servers returns the servers to ask, in order. chosen and token come from the command line.
func Servers(settings *config.Config, chosen, token string) (servers []*Server, err error) {
	plain := Server{
		Name: "default", URL: cmp.Or(chosen, settings.String("GALAXY_SERVER")), Token: token,
		IgnoreCerts: settings.Bool("GALAXY_IGNORE_CERTS"), Timeout: time.Duration(settings.Int("GALAXY_SERVER_TIMEOUT")) * time.Second,
	}
	for _, name := range settings.List("GALAXY_SERVER_LIST") {
		server, err := configuredServer(settings, name, plain)
		if err != nil {
			return nil, err
		} else if name == chosen {
			return []*Server{server}, nil
		}
		servers = append(servers, server)
	}
	if len(servers) > 0 && chosen == "" {
		return servers, nil
	}
	if file := settings.String("GALAXY_TOKEN_PATH"); token == "" && datafile.IsFile(file) {
		saved, err := readYAML(file)
		if err != nil {
			return nil, fmt.Errorf("the token file %s cannot be read as YAML", file) // the cause would quote the token
		}
		plain.Token = textOf(saved.Get("token"))
	}
	return []*Server{&plain}, nil
}

func configuredServer(settings *config.Config, name string, server Server) (*Server, error) {
	option := func(key string) string {
		entry, _ := settings.Entry("galaxy_server."+name, key)
		return cmp.Or(os.Getenv("ANSIBLE_GALAXY_SERVER_"+strings.ToUpper(name+"_"+key)), keyvalue.Unquote(entry.Value))
	}
	server.Name, server.URL, server.Token = name, option("url"), option("token")
	server.Username, server.Password = option("username"), option("password")
	if server.URL == "" {
		return nil, diag.Errorf(diag.Pos{}, "the Galaxy server '%s' has no url", name).WithHint("set it in [galaxy_server.%s]", name)
	}
	if option("auth_url") != "" {
		server.refusal = fmt.Errorf("the Galaxy server '%s' has an auth_url: Keycloak authentication is not supported", name)
	}
	flagged := func(setting string) bool {
		resolved, _ := settings.Find(setting)
		return resolved.Origin == "command line"
	}
	if text := option("validate_certs"); text != "" && !flagged("GALAXY_IGNORE_CERTS") {
		server.IgnoreCerts = slices.Contains([]string{"n", "no", "off", "0", "false", "f"}, strings.ToLower(text))
	}
	if text := option("timeout"); text != "" && !flagged("GALAXY_SERVER_TIMEOUT") {
		seconds, err := strconv.Atoi(text)
		if err != nil {
			return nil, fmt.Errorf("the timeout of the Galaxy server '%s' is not a whole number", name)
		}
		server.Timeout = time.Duration(seconds) * time.Second
	}
	return &server, nil
}

// signer adds credentials to each request, redirected or not, that goes to the server's own scheme, host and port.
type signer struct {
	server *Server
	next   http.RoundTripper
}

func (s signer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Del("Referer") // it could carry a signed query to another host
	if own, err := url.Parse(s.server.URL); err == nil && own.Scheme == request.URL.Scheme && strings.EqualFold(own.Host, request.URL.Host) {
		if s.server.Username != "" {
			request.SetBasicAuth(s.server.Username, s.server.Password)
		} else if s.server.Token != "" {
			request.Header.Set("Authorization", "Token "+s.server.Token)
		}
	}
	return s.next.RoundTrip(request)
}

// patientConn fails a read that stalls, however long the whole download takes.
type patientConn struct {
	net.Conn
	timeout time.Duration
}

func (c patientConn) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(buffer)
}

func (s *Server) httpClient() *http.Client {
	if s.client == nil {
		dialer := &net.Dialer{Timeout: cmp.Or(s.Timeout, defaultTimeout)}
		s.client = &http.Client{Transport: signer{s, &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{InsecureSkipVerify: s.IgnoreCerts},
			// A tarball served with Content-Encoding: gzip must keep its checksum.
			DisableCompression: true,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := dialer.DialContext(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return patientConn{conn, dialer.Timeout}, nil
			},
		}}}
	}
	return s.client
}

var errNotFound = errors.New("HTTP Code: 404, Message: Not Found")

// get copies a response of at most limit bytes. Errors leave out its body, which may echo a token.
func (s *Server) get(ctx context.Context, address string, output io.Writer, limit int64) (err error) {
	defer func() {
		if quoting, ok := errors.AsType[*url.Error](err); ok {
			err = quoting.Err
		}
		if err != nil {
			err = fmt.Errorf("Error when getting %s (%w)", redact(address), err)
		}
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "slipway-galaxy")
	response, err := s.httpClient().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	size := response.ContentLength
	switch code := response.StatusCode; {
	case code == http.StatusNotFound:
		return errNotFound
	case code != http.StatusOK:
		return fmt.Errorf("HTTP Code: %d, Message: %s", code, http.StatusText(code))
	case size <= limit:
		size, err = io.Copy(output, io.LimitReader(response.Body, limit+1))
	}
	if size > limit {
		return fmt.Errorf("the response is larger than %d MiB", limit>>20)
	}
	return err
}

// anonymous is for a URL that belongs to no server.
func (c *Client) anonymous(address string) *Server {
	server := &Server{Name: redact(address), URL: address, IgnoreCerts: c.IgnoreCerts}
	if len(c.Servers) > 0 {
		server.Timeout = c.Servers[0].Timeout
	}
	return server
}

func (c *Client) download(ctx context.Context, server *Server, address string) (string, error) {
	dir, err := c.tempDir()
	if err != nil {
		return "", err
	}
	file, err := os.Create(filepath.Join(dir, "download"))
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(server.get(ctx, address, file, archive.MaxBytes), file.Close())
}
