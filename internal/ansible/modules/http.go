//go:build !nohttp

package modules

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/web"
	"github.com/slipway-project/slipway/internal/value"
)

const defaultUserAgent = "ansible-httpget"

// httpOptions returns own, followed by the options that get_url and uri share.
func httpOptions(own []module.Option) []module.Option {
	return FileOptions(append(own, []module.Option{
		{Name: "url", Required: true, Doc: "An http, https or file address."},
		{Name: "headers", Type: module.Dict, Doc: "More request headers."},
		{Name: "unredirected_headers", Type: module.List, Elements: module.Str, Doc: "The headers not to send on after a redirect."},
		{Name: "http_agent", Default: defaultUserAgent, Doc: "The User-Agent header."},
		{Name: "force", Type: module.Bool, Default: false, Doc: "Fetch anew, whatever `dest` or a cache holds."},
		{Name: "force_basic_auth", Type: module.Bool, Default: false, Doc: "Send the password at once, not when the server asks."},
		{Name: "use_netrc", Type: module.Bool, Default: true, Doc: "Without a user name, look for one in `~/.netrc`."},
		{Name: "use_proxy", Type: module.Bool, Default: true, Doc: "Heed `http_proxy`, `https_proxy` and `no_proxy`."},
		{Name: "validate_certs", Type: module.Bool, Default: true, Doc: "Check the server's certificate."},
		{Name: "client_cert", Type: module.Path, Doc: "A PEM certificate to present, which may hold its key."},
		{Name: "client_key", Type: module.Path, Doc: "The PEM key of `client_cert`."},
		{Name: "decompress", Type: module.Bool, Default: true, Doc: "Undo a gzip Content-Encoding."},
		{Name: "ciphers", Type: module.List, Elements: module.Str, Doc: "Not supported: giving it is an error."},
		{Name: "use_gssapi", Type: module.Bool, Default: false, Doc: "Not supported: turning it on is an error."},
	}...)...)
}

func (t *task) webClient() (web.Client, error) {
	for _, option := range []string{"ciphers", "use_gssapi"} {
		if t.Bool(option) {
			return web.Client{}, fmt.Errorf("the option '%s' is not supported", option)
		}
	}
	redirects := map[string]web.Redirects{
		"safe": web.RedirectsSafe, "all": web.RedirectsAll, "yes": web.RedirectsAll, "none": web.RedirectsNone, "no": web.RedirectsNone,
	}
	return web.Client{
		Env: t.env, Timeout: t.seconds("timeout"), Redirects: redirects[t.Str("follow_redirects")], Unredirected: t.Strings("unredirected_headers"),
		Username: t.Str("url_username"), Password: t.Str("url_password"), Preemptive: t.Bool("force_basic_auth"),
		UseNetrc: t.Bool("use_netrc"), UseProxy: t.Bool("use_proxy"), Insecure: !t.Bool("validate_certs"), Unzip: t.Bool("decompress"),
		CAPath: t.at(t.Str("ca_path")), CertFile: t.at(t.Str("client_cert")), KeyFile: t.at(t.Str("client_key")), Socket: t.at(t.Str("unix_socket")),
	}, nil
}

// webRequest asks only for something newer than have, if that is a file and force is off.
func (t *task) webRequest(method, address string, have *files.Info, force bool) web.Request {
	header := http.Header{"User-Agent": {t.Str("http_agent")}, "Accept-Encoding": {"identity"}}
	if force {
		header.Set("Cache-Control", "no-cache")
	} else if have.IsRegular() {
		header.Set("If-Modified-Since", time.Unix(have.Mtim.Unix()).UTC().Format(http.TimeFormat))
	}
	for name, text := range t.Args.GetDict("headers").All() {
		header.Set(value.Str(name), value.Str(text))
	}
	return web.Request{Method: method, URL: address, Header: header}
}

func statusMessage(reply *web.Response) string {
	if reply.StatusCode/100 == 2 {
		return "OK (" + cmp.Or(reply.Header.Get("Content-Length"), "unknown") + " bytes)"
	}
	_, reason, _ := strings.Cut(reply.Status, " ")
	return fmt.Sprintf("HTTP Error %d: %s", reply.StatusCode, reason)
}

// networkMessage words a failed request as Ansible does, since retry loops match on it.
func networkMessage(err error) string {
	reason := err.Error()
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		reason = fmt.Sprintf("[Errno %d] %s", errno, strerror(errno))
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		reason = "[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: " + reason
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return "Connection failure: timed out"
	} else if errors.Is(err, context.DeadlineExceeded) {
		reason = "timed out"
	}
	return "Request failed: <urlopen error " + reason + ">"
}

func addressName(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "index.html"
	}
	_, name := filepath.Split(parsed.EscapedPath())
	return cmp.Or(name, "index.html")
}

// downloadName is the name for a reply that is saved in a folder. It never leads out of that.
func downloadName(reply *web.Response) string {
	_, parameters, _ := mime.ParseMediaType(reply.Header.Get("Content-Disposition"))
	for _, name := range []string{filepath.Base(parameters["filename"]), addressName(reply.URL)} {
		if name != "." && filepath.IsLocal(name) {
			return name
		}
	}
	return "index.html"
}

// download is what saveDownload did.
type download struct {
	sha1, md5, backup string
	oldSHA1           value.Value
	changed           bool
}

// saveDownload streams body to dest, which it leaves alone if verify objects or nothing differs.
func (t *task) saveDownload(dest string, body io.Reader, verify func() error) (d download, err error) {
	want, err := t.attributes()
	if err != nil {
		return d, err
	}
	if old, err := files.Checksum(dest, "sha1"); err == nil {
		d.oldSHA1 = old
	}
	errSame := errors.New("the same contents")
	done, err := t.disk.Replace(t.ctx, dest, t.replacement(want, func(w io.Writer) error {
		current, legacy := sha1.New(), md5.New()
		if _, err := io.Copy(io.MultiWriter(w, current, legacy), body); err != nil {
			return fmt.Errorf("failed to create temporary content file: %w", err)
		}
		d.sha1, d.md5 = hex.EncodeToString(current.Sum(nil)), hex.EncodeToString(legacy.Sum(nil))
		if err := verify(); err != nil || d.oldSHA1 != d.sha1 {
			return err
		}
		return errSame
	}))
	if d.backup, d.changed = done.Backup, err == nil; errors.Is(err, errSame) {
		done.Changes, err = t.setAttributes(dest, want)
		d.changed = len(done.Changes) > 0
	}
	return d, err
}
