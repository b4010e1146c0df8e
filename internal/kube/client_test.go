package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
)

func writeFiles(t *testing.T, contents map[string]string) string {
	dir := t.TempDir()
	for name, text := range contents {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestKubeconfigsAreMerged(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"a": `{current-context: one, contexts: [{name: one, context: {cluster: c, user: file}}, {name: old, context: {cluster: c, user: old}}],
			clusters: [{name: c, cluster: {server: first, certificate-authority-data: Q0E=}}]}`,
		"b": `{current-context: two, contexts: [{name: two, context: {cluster: c, user: plain}}], clusters: [{name: c, cluster: {server: second}}],
			users: [{name: file, user: {tokenFile: token}}, {name: plain, user: {token: t}}, {name: old, user: {auth-provider: {name: oidc}}}]}`,
		"token": "from-file\n",
	})
	files, err := ReadKubeconfigs("a:missing::b", process.Environment{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	for context, want := range map[string]string{
		"": "first CA t", "one": "first CA from-file", "old": "'auth-provider' is not supported", "none": "no context named 'none', only: one, old, two",
	} {
		config, err := SelectContext(files, context)
		if got := fmt.Sprintf("%s %s %s %v", config.Server, config.CA, config.Token, err); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", context, got, want)
		}
	}
}

// scripted returns a client of a server that gives these replies, each a status and a body, and what it was asked.
func scripted(t *testing.T, user string, replies ...string) (*Client, *[]string) {
	var asked []string
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.Method+" "+r.RequestURI+" "+r.Header.Get("Authorization"))
		var code int
		status, body, _ := strings.Cut(replies[min(len(asked), len(replies))-1], " ")
		_, _ = fmt.Sscan(status, &code)
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	client, err := Connect(t.Context(), fmt.Appendf(nil, `{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
		clusters: [{name: a, cluster: {server: %q, insecure-skip-tls-verify: true}}], users: [{name: a, user: %s}]}`, server.URL, user))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client, &asked
}

func TestOnlyWhatIsSafeIsRepeated(t *testing.T) {
	for _, c := range []struct {
		method, reply string
		requests      int
	}{
		{"GET", "503 down", 2}, {"PATCH", `500 {"message": "etcdserver: leader changed"}`, 2}, {"POST", "429 busy", 2},
		{"POST", "504 late", 1}, {"PATCH", `500 {"message": "field not declared in schema"}`, 1}, {"GET", "403 no", 1},
	} {
		client, asked := scripted(t, "{}", c.reply, "200 {}")
		if _, err := client.do(t.Context(), request{method: c.method}); len(*asked) != c.requests || (err == nil) != (c.requests == 2) {
			t.Errorf("%s after %s: %d requests, error %v", c.method, c.reply, len(*asked), err)
		}
	}
}

func TestListFollowsPagesAndSurvivesTheirExpiry(t *testing.T) {
	const page = `200 {"metadata": {"continue": "next"}, "items": [{}]}`
	for want, replies := range map[int][]string{3: {page, page, `200 {"items": [{}]}`}, 2: {page, "410 {}", `200 {"items": [{}, {}]}`}} {
		client, asked := scripted(t, "{}", replies...)
		pods, err := client.List(t.Context(), Pods(), Query{})
		if err != nil || len(pods) != want || pods[0].GetString("kind") != "Pod" || !strings.Contains((*asked)[1], "continue=next") {
			t.Errorf("got %d pods, error %v, after %q", len(pods), err, *asked)
		}
	}
}

func TestAPluginIsAskedAgainWhenItsTokenExpires(t *testing.T) {
	dir := writeFiles(t, map[string]string{"login": `#!/bin/sh
printf x >>"$0.count"
echo "{\"apiVersion\": \"v1\", \"status\": {\"token\": \"$1-$WORD-$(cat "$0.count")\"}}"`})
	client, asked := scripted(t, "{exec: {apiVersion: v1, command: "+dir+"/login, args: [a], env: [{name: WORD, value: b}]}}", "401 {}")
	if _, err := client.Get(t.Context(), Nodes(), "", "n"); Code(err) != http.StatusUnauthorized {
		t.Errorf("got %v", err)
	}
	if got := strings.Join(*asked, ", "); got != "GET /api/v1/nodes/n Bearer a-b-x, GET /api/v1/nodes/n Bearer a-b-xx" {
		t.Error(got)
	}
}

func TestANameCannotReachAnotherPath(t *testing.T) {
	client, asked := scripted(t, "{}", "404 {}")
	for _, name := range []string{"", "..", "a/exec", "a?b"} {
		_, _ = client.Delete(t.Context(), Pods(), "n", name, &value.Dict{})
	}
	got := strings.ReplaceAll(strings.Join(*asked, ""), "DELETE /api/v1/namespaces/n/pods/", "")
	if got != "%252E%252E a%252Fexec a%3Fb " {
		t.Error(got)
	}
}

func TestNoProxy(t *testing.T) {
	config := Config{Proxy: "http://proxy.test:3128", NoProxy: "10.0.0.0/8, .corp.test,"}
	for host, direct := range map[string]bool{"10.1.2.3": true, "api.corp.test": true, "notcorp.test": false, "192.0.2.1": false} {
		if proxy, err := config.proxy(host); err != nil || (proxy == nil) != direct {
			t.Errorf("%s: got %v, %v", host, proxy, err)
		}
	}
}
