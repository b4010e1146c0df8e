// Package web makes HTTP requests from a host, with the proxies, certificates and credentials of
// one task rather than those of the process.
package web

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/host/process"
)

const maxRedirects = 10

// Redirects says which redirects are followed.
type Redirects int

// The redirect policies.
const (
	// RedirectsUsual follows those of GET and HEAD, and those that turn a POST into a GET.
	RedirectsUsual Redirects = iota
	// RedirectsSafe follows only those of GET and HEAD.
	RedirectsSafe
	RedirectsAll
	RedirectsNone
)

// Client holds the settings for a request.
type Client struct {
	Env process.Environment
	// Timeout bounds each wait on the network, not the whole transfer.
	Timeout   time.Duration
	Redirects Redirects
	// Unredirected headers are dropped at the first redirect.
	Unredirected []string
	Username     string
	Password     string
	// Preemptive sends the password at once, instead of when the server asks.
	Preemptive                          bool
	UseNetrc, UseProxy, Insecure, Unzip bool
	CAPath, CertFile, KeyFile, Socket   string
}

// Request is what to send. Body may be sent more than once.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        *io.SectionReader
}

// Response is the last answer, whatever its status. The caller closes Body.
type Response struct {
	*http.Response
	URL     string
	Cookies []*http.Cookie
}

// Do sends a request and follows its redirects. It also reads file: addresses.
func (c Client) Do(ctx context.Context, r Request) (*Response, error) {
	target, err := url.Parse(r.URL)
	if err != nil && strings.Contains(r.URL, "@") { // the reason could quote a password as a port
		return nil, errors.New("invalid URL: percent-encode any #, / or ? in its password")
	} else if err != nil {
		return nil, fmt.Errorf("invalid URL: %w", errors.Unwrap(err)) // without the text, which may hold a password
	}
	switch target.Scheme {
	case "file":
		return openFile(target)
	case "":
		return nil, fmt.Errorf("unknown url type: '%s'", r.URL)
	case "http", "https":
	default:
		return nil, fmt.Errorf("%s addresses are not supported; http, https and file are", target.Scheme)
	}
	transport, err := c.transport()
	if err != nil {
		return nil, err
	}
	r.Header = r.Header.Clone()
	c.findCredentials(target)
	if c.Preemptive && c.Username != "" {
		r.Header.Set("Authorization", c.basic())
	}
	jar, _ := cookiejar.New(nil)
	e := exchange{Client: c, origin: target.Host, Request: r, target: target, transport: transport, jar: jar}
	return e.run(ctx)
}

// exchange is a request on its way through challenges and redirects.
type exchange struct {
	Client
	Request
	origin    string
	target    *url.URL
	transport http.RoundTripper
	jar       http.CookieJar
	cookies   []*http.Cookie
}

func (e *exchange) run(ctx context.Context) (*Response, error) {
	for hops := 0; ; hops++ {
		reply, err := e.send(ctx, "")
		if err == nil && reply.StatusCode == http.StatusUnauthorized && e.target.Host == e.origin {
			if answer := e.answer(reply.Header.Values("WWW-Authenticate"), e.Method, e.target); answer != "" {
				reply.Body.Close()
				reply, err = e.send(ctx, answer)
			}
		}
		if err != nil {
			return nil, err
		}
		next, _ := reply.Location()
		if next == nil || hops == maxRedirects || !e.follows(reply.StatusCode) || (next.Scheme != "http" && next.Scheme != "https") {
			return e.finish(reply, hops)
		}
		reply.Body.Close()
		e.redirect(reply.StatusCode, next)
	}
}

func (e *exchange) send(ctx context.Context, authorization string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, e.Method, e.target.String(), nil)
	if err != nil {
		return nil, err
	}
	if e.Body != nil && e.Body.Size() > 0 {
		request.Body, request.ContentLength = io.NopCloser(io.NewSectionReader(e.Body, 0, e.Body.Size())), e.Body.Size()
	}
	request.Header, request.Host = e.Header.Clone(), cmp.Or(e.Header.Get("Host"), request.Host)
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	if request.Header.Get("Cookie") == "" {
		for _, cookie := range e.jar.Cookies(e.target) {
			request.AddCookie(cookie)
		}
	}
	reply, err := e.transport.RoundTrip(request)
	if err == nil {
		e.jar.SetCookies(e.target, reply.Cookies())
		e.cookies = append(e.cookies, reply.Cookies()...)
	}
	return reply, err
}

func (e *exchange) follows(status int) bool {
	if !slices.Contains([]int{301, 302, 303, 307, 308}, status) || e.Redirects == RedirectsNone {
		return false
	}
	return e.Method == http.MethodGet || e.Method == http.MethodHead || e.Redirects == RedirectsAll ||
		(e.Redirects == RedirectsUsual && e.Method == http.MethodPost && status <= http.StatusSeeOther)
}

func (e *exchange) redirect(status int, next *url.URL) {
	e.target = next
	for _, name := range e.Unredirected {
		e.Header.Del(name)
	}
	if status > http.StatusSeeOther {
		return
	}
	e.Body = nil
	e.Header.Del("Content-Type")
	if e.Method == http.MethodPost || (e.Method != http.MethodHead && status != http.StatusMovedPermanently) {
		e.Method = http.MethodGet
	}
}

func (e *exchange) finish(reply *http.Response, hops int) (*Response, error) {
	if e.Unzip && strings.EqualFold(reply.Header.Get("Content-Encoding"), "gzip") {
		plain, err := gzip.NewReader(reply.Body)
		if err == nil {
			reply.Body = struct {
				io.Reader
				io.Closer
			}{plain, reply.Body}
		} else if !errors.Is(err, io.EOF) {
			reply.Body.Close()
			return nil, err
		}
	}
	if hops > 0 {
		e.URL = e.target.String()
	}
	return &Response{reply, e.URL, e.cookies}, nil
}

func openFile(target *url.URL) (*Response, error) {
	file, err := os.Open(target.Path)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {cmp.Or(mime.TypeByExtension(filepath.Ext(target.Path)), "text/plain")}}
	if info, err := file.Stat(); err == nil {
		header.Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	}
	return &Response{Response: &http.Response{StatusCode: http.StatusOK, Header: header, Body: file}, URL: target.String()}, nil
}
