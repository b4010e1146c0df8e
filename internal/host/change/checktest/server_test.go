//go:build lab

package checktest

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

// startAPIServer stands in for a web server and for Kubernetes, at this machine's address in a host's lab.
// It fails the test for any request that a real server would act on. It returns its URL.
func startAPIServer(t *testing.T, host netip.Addr) string {
	const existing = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "old", "namespace": "default"}}`
	pages := map[string]string{
		"/file":   "contents",
		"/apis":   `{"groups": []}`,
		"/api/v1": `{"resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}`,
		"/api/v1/namespaces/default/configmaps/old": existing,
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		isDryRun := r.URL.Query().Get("dryRun") == "All"
		if r.Method == http.MethodDelete { // Kubernetes reads no query if a deletion has a body
			isDryRun = strings.Contains(strings.ReplaceAll(string(body), " ", ""), `"dryRun":["All"]`)
		}
		switch page, found := pages[r.URL.Path]; {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			if !isDryRun {
				t.Errorf("check mode sent %s %s", r.Method, r.URL)
			}
			_, _ = w.Write(body)
		case found:
			_, _ = io.WriteString(w, page)
		default:
			http.NotFound(w, r)
		}
	}))
	machine := host.As4()
	machine[3] = 1
	listener, err := net.Listen("tcp", netip.AddrFrom4(machine).String()+":0")
	must(t, err)
	server.Listener.Close()
	server.Listener = listener
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}
