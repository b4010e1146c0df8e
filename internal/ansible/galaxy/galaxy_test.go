package galaxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/galaxy/galaxytest"
)

type silence struct{}

func (silence) Say(string)  {}
func (silence) Warn(string) {}

func newClient(t *testing.T, options Options, server *Server) *Client {
	client := &Client{Reporter: silence{}, Options: options, Servers: []*Server{server}}
	t.Cleanup(func() { client.Close() })
	return client
}

// install returns what is then in dir, or the error.
func install(t *testing.T, client *Client, dir, arguments string) string {
	var requirements []Requirement
	for argument := range strings.FieldsSeq(arguments) {
		requirement, err := ParseCollection(argument)
		if err != nil {
			return err.Error()
		}
		requirements = append(requirements, requirement)
	}
	if err := client.InstallCollections(t.Context(), requirements, []string{dir}); err != nil {
		return err.Error()
	}
	return fmt.Sprint(ListCollections(dir, client))
}

func TestResolution(t *testing.T) {
	server := galaxytest.Start(t)
	for _, version := range []string{"1.9.0", "1.10.0", "2.0.0", "3.0.0-rc.1"} {
		server.AddCollection("n.lib", version)
	}
	server.AddCollection("n.app", "1.0.0", "n.lib", "<2.0.0")
	server.AddCollection("n.app", "2.0.0", "n.lib", ">=2.0.0")
	server.AddCollection("n.old", "1.0.0", "n.lib", ">=1.0.0,!=1.10.0,<2.0.0")
	server.AddCollection("n.ping", "1.0.0", "n.pong", "*")
	server.AddCollection("n.pong", "1.0.0", "n.ping", "*")
	server.AddCollection("n.path", "1.0.0", t.TempDir(), "*")
	server.AddCollection("n.corrupt", "1.0.0").Checksum = "00"
	server.AddCollection("n.other", "1.0.0").Name = "n.swapped"
	server.AddCollection("n.version", "../../1.0.0")
	for _, test := range []struct {
		before, arguments string
		options           Options
		want              string
	}{
		{"", "n.lib", Options{}, "[n.lib:2.0.0]"},
		{"", "n.lib:<2", Options{}, "[n.lib:1.10.0]"},
		{"", "n.lib", Options{Pre: true}, "[n.lib:3.0.0-rc.1]"},
		{"", "n.lib:3.0.0-rc.1", Options{}, "[n.lib:3.0.0-rc.1]"},
		{"", "n.app n.old", Options{}, "[n.app:1.0.0 n.lib:1.9.0 n.old:1.0.0]"},
		{"", "n.lib n.old", Options{}, "[n.lib:1.9.0 n.old:1.0.0]"},
		{"", "n.app", Options{NoDeps: true}, "[n.app:2.0.0]"},
		{"", "n.ping", Options{}, "[n.ping:1.0.0 n.pong:1.0.0]"},
		{"n.lib:1.9.0", "n.lib", Options{}, "[n.lib:1.9.0]"},
		{"n.lib:1.9.0", "n.lib", Options{Upgrade: true}, "[n.lib:2.0.0]"},
		{"n.lib:1.9.0", "n.lib", Options{Force: true}, "[n.lib:2.0.0]"},
		{"n.lib:1.9.0", "n.app", Options{}, "[n.app:2.0.0 n.lib:2.0.0]"},
		{"n.lib:1.9.0", "n.app:1.0.0", Options{Force: true}, "[n.app:1.0.0 n.lib:1.9.0]"},
		{"n.lib:1.9.0", "n.app:1.0.0", Options{ForceWithDeps: true}, "[n.app:1.0.0 n.lib:1.10.0]"},
		{"", "n.corrupt n.lib", Options{IgnoreErrors: true}, "[n.lib:2.0.0]"},
		{"", "n.app:2.0.0 n.old", Options{}, "* n.lib:>=2.0.0 (dependency of n.app:2.0.0)"},
		{"", "n.lib", Options{Offline: true}, "* n.lib:* (direct request)"},
		{"", "n.version", Options{}, "* n.version:* (direct request)"},
		{"", "n.lib:~1", Options{}, "not a version range"},
		{"", "n.path", Options{}, "Invalid collection name"},
		{"", "n.corrupt", Options{}, "Mismatch artifact hash"},
		{"", "n.swapped", Options{}, "sent n.other:1.0.0 in place of n.swapped:1.0.0"},
	} {
		dir := t.TempDir()
		install(t, newClient(t, Options{}, &Server{URL: server.URL}), dir, test.before)
		if got := install(t, newClient(t, test.options, &Server{URL: server.URL}), dir, test.arguments); !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestUnrelatedChoicesAreNotRetried(t *testing.T) {
	server, arguments := galaxytest.Start(t), ""
	for i := range 20 {
		name := fmt.Sprintf("n.c%d", i)
		server.AddCollection(name, "1.0.0")
		server.AddCollection(name, "2.0.0")
		arguments += name + " "
	}
	got := install(t, newClient(t, Options{}, &Server{URL: server.URL}), t.TempDir(), arguments+"n.missing")
	if !strings.HasSuffix(got, "requirements:\n* n.missing:* (direct request)") {
		t.Error(got)
	}
}

func TestTarballMetadataIsChecked(t *testing.T) {
	for _, test := range []struct{ info, files, want string }{
		{`"namespace": "..", "name": "c", "version": "1.0.0"`, ``, "Invalid collection name"},
		{`"namespace": "n", "name": "c", "version": "1.0.0/../x"`, ``, "not a semantic version"},
		{`"namespace": "n", "name": "c", "version": "1.0.0"`, `{"name": "../x", "ftype": "dir"}`, "not a subpath"},
		{`"namespace": "n", "name": "c", "version": "1.0.0"`, `{"name": "a", "ftype": "file", "chksum_sha256": "00"}`, "Checksum mismatch for 'a'"},
	} {
		file, dir := filepath.Join(t.TempDir(), "c.tar.gz"), t.TempDir()
		tarball := galaxytest.Tarball(manifestFile, `{"collection_info": {`+test.info+`}, "file_manifest_file": {"name": "FILES.json"}}`,
			filesFile, `{"files": [`+test.files+`]}`, "a", "text")
		if err := os.WriteFile(file, tarball, 0o644); err != nil {
			t.Fatal(err)
		}
		if got := install(t, newClient(t, Options{}, nil), dir, file); !strings.Contains(got, test.want) || len(ListCollections(dir, silence{})) > 0 {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestTokenStaysWithItsServer(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "got:", r.Header.Get("Authorization"), r.Referer())
	}
	other := httptest.NewServer(http.HandlerFunc(echo))
	defer other.Close()
	routes := http.NewServeMux()
	routes.HandleFunc("/echo", echo)
	routes.Handle("/within", http.RedirectHandler("/echo", http.StatusFound))
	routes.Handle("/away", http.RedirectHandler(other.URL, http.StatusFound))
	own := httptest.NewServer(routes)
	defer own.Close()
	server := &Server{URL: own.URL, Token: "secret"}
	for address, want := range map[string]string{own.URL + "/within": "got:Token secret", own.URL + "/away": "got:", other.URL: "got:"} {
		var got strings.Builder
		if err := server.get(t.Context(), address, &got, 100); err != nil || got.String() != want {
			t.Errorf("%s: %q, %v; want %q", address, &got, err, want)
		}
	}
	err := server.get(t.Context(), strings.Replace(own.URL, "://", "://me:secret@", 1)+"/echo?key=secret", &strings.Builder{}, 1)
	if err == nil || strings.Contains(err.Error(), "secret") || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("got %v", err)
	}
}

func TestCertificatesAreChecked(t *testing.T) {
	selfSigned := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer selfSigned.Close()
	for _, ignore := range []bool{false, true} {
		if err := (&Server{IgnoreCerts: ignore}).get(t.Context(), selfSigned.URL, &strings.Builder{}, 1); (err == nil) != ignore {
			t.Errorf("ignoring certificates is %v: %v", ignore, err)
		}
	}
}
