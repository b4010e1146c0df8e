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

	"github.com/coder/websocket"
)

// startAPIServer stands in for a web server and for Kubernetes, at this machine's address in a host's lab.
// It fails the test for any request that a real server would act on. It returns its URL.
func startAPIServer(t *testing.T, host netip.Addr) string {
	const existing = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "old", "namespace": "default"}}`
	pages := map[string]string{
		"/file": "contents",
		"/apis": `{"groups": []}`,
		"/api/v1": `{"resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true},
			{"name": "pods", "kind": "Pod", "namespaced": true}, {"name": "services", "kind": "Service", "namespaced": true}]}`,
		"/version":                                `{}`,
		"/apis/apps/v1":                           `{"resources": [{"name": "deployments", "kind": "Deployment", "namespaced": true}]}`,
		"/api/v1/nodes/old":                       `{"metadata": {"name": "old"}}`,
		"/api/v1/namespaces/default/pods/old":     `{"metadata": {"name": "old"}}`,
		"/api/v1/namespaces/default/pods/old/log": "text",
		"/apis/apps/v1/namespaces/default/deployments/old": `{"kind": "Deployment", "spec": {"replicas": 1},
			"metadata": {"name": "old", "namespace": "default", "annotations": {"deployment.kubernetes.io/revision": "2"}}}`,
		"/apis/apps/v1/namespaces/default/replicasets": `{"items": [{"spec": {"template": {}},
			"metadata": {"annotations": {"deployment.kubernetes.io/revision": "1"}}}]}`,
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
			if strings.HasPrefix(string(body), "[") { // a JSON patch
				body = []byte(`{"data": {}}`)
			}
			_, _ = w.Write(body)
		case strings.HasSuffix(r.URL.Path, "/exec"):
			serveTest(t, w, r)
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

// serveTest stands in for a pod that has the one file /old. It fails the test for any command other than test.
func serveTest(t *testing.T, w http.ResponseWriter, r *http.Request) {
	command, status := strings.Join(r.URL.Query()["command"], " "), `{"details": {"causes": [{"reason": "ExitCode", "message": "1"}]}}`
	if command == "test -e /old" {
		status = `{"status": "Success"}`
	} else if !strings.HasPrefix(command, "test ") {
		t.Errorf("check mode ran %q in a pod", command)
	}
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"v5.channel.k8s.io"}})
	if err == nil {
		err = socket.Write(r.Context(), websocket.MessageBinary, []byte("\x03"+status))
		_ = socket.CloseNow()
	}
	if err != nil {
		t.Error(err)
	}
}
