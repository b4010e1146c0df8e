package modules

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func testSite() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/tool", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="../../named"`)
		http.ServeContent(w, r, "tool", time.Unix(1e9, 0), strings.NewReader("v1"))
	})
	mux.HandleFunc("/sums", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "00  other\r\n%x *./tool\r\n", sha256.Sum256([]byte("v1")))
	})
	mux.HandleFunc("/short", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "cut")
	})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/problem+json")
		w.Header().Set("Failed", "yes")
		w.Header().Set("X-Cookie", r.Header.Get("Cookie"))
		fmt.Fprintf(w, "%q", r.Method+" "+r.Header.Get("Content-Type")+" "+string(body))
	})
	mux.HandleFunc("/moved", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "id", Value: "7"})
		http.Redirect(w, r, "/echo", http.StatusFound)
	})
	mux.HandleFunc("/private", func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "s3cret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="x"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	return mux
}

func TestGetURL(t *testing.T) {
	site, dir := httptest.NewServer(testSite()), t.TempDir()
	defer site.Close()
	get := func(path string, args ...any) *value.Dict {
		return call(t, dir, "get_url", append([]any{"url", site.URL + path, "dest", "f"}, args...)...)
	}
	expectKeys(t, get("/tool", "checksum", "sha256:"+site.URL+"/sums", "mode", "0755"), "changed", true, "mode", "0755", "msg", "OK (2 bytes)")
	expectKeys(t, get("/tool", "checksum", "sha256:"+site.URL+"/sums"), "changed", false, "msg", "file already exists")
	expectKeys(t, get("/tool"), "changed", false, "status_code", 304)
	expectKeys(t, get("/tool", "force", true), "changed", false, "status_code", 200)
	expectKeys(t, get("/sums", "checksum", "sha256:00"), "failed", true, "msg", "did not match")
	expectKeys(t, get("/short"), "failed", true, "msg", "unexpected EOF")
	expectKeys(t, get("/nothing"), "failed", true, "status_code", 404, "response", "HTTP Error 404: Not Found")
	expectFile(t, dir+"/f", "v1")
	expectKeys(t, get("/tool", "dest", dir), "dest", dir+"/named")
	expectKeys(t, call(t, dir, "get_url", "url", "file://"+dir+"/f", "dest", "g"), "changed", true, "size", 2)
}

func TestURI(t *testing.T) {
	site, opens := httptest.NewServer(testSite()), 0
	defer site.Close()
	uri := func(path string, args ...any) *value.Dict {
		return call(t, "", "uri", append([]any{"url", site.URL + path}, args...)...)
	}
	body := value.DictOf("a b", []string{"1", "&"})
	expectKeys(t, uri("/echo", "method", "put", "body", body, "body_format", "json"), "json", `PUT application/json {"a b": ["1", "&"]}`)
	expectKeys(t, uri("/echo", "method", "POST", "body", body, "body_format", "form-urlencoded"), "json", "POST application/x-www-form-urlencoded a+b=1&a+b=%26")
	expectKeys(t, uri("/moved"), "redirected", true, "url", site.URL+"/echo", "cookies_string", "id=7", "x_cookie", "id=7")
	expectKeys(t, uri("/moved", "method", "POST"), "failed", true, "location", site.URL+"/echo", "msg", "Status code was 302 and not [200]: HTTP Error 302: Found")
	expectKeys(t, uri("/moved", "method", "POST", "body", "x", "follow_redirects", true), "json", "GET  ")
	expectKeys(t, uri("/private", "status_code", "401"), "status", 401)
	expectKeys(t, uri("/private", "user", "me", "password", "s3cret"), "status", 200)
	expectKeys(t, uri("/echo", "use_gssapi", true), "failed", true, "msg", "'use_gssapi' is not supported")
	form := value.DictOf("url", site.URL+"/echo", "body_format", "form-multipart", "body", value.DictOf("f", value.DictOf("filename", "d/x.bin")), "_uploads", "d/x.bin")
	if got := send(t, &wire.Request{Op: "uri", Args: form, Files: upload("sent", &opens)}).GetString("json"); !strings.Contains(got, `filename="x.bin"`) || !strings.Contains(got, "\r\n\r\nsent\r\n") {
		t.Errorf("got %q", got)
	}
	proxied := &wire.Request{Op: "uri", Args: value.DictOf("url", "http://127.0.0.1:1/echo"), Env: []string{"no_proxy=other", "http_proxy=" + site.URL}}
	expectKeys(t, send(t, proxied), "status", 200)
	site.Close()
	expectKeys(t, uri("/echo"), "failed", true, "status", -1, "msg", "Connection refused")
}

func TestCertificatesAreChecked(t *testing.T) {
	site, dir := httptest.NewTLSServer(testSite()), t.TempDir()
	defer site.Close()
	if err := os.WriteFile(dir+"/ca", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	expectKeys(t, call(t, dir, "uri", "url", site.URL+"/echo"), "failed", true, "msg", "CERTIFICATE_VERIFY_FAILED")
	expectKeys(t, call(t, dir, "uri", "url", site.URL+"/echo", "validate_certs", false), "status", 200)
	expectKeys(t, call(t, dir, "uri", "url", site.URL+"/echo", "ca_path", "ca"), "status", 200)
}
