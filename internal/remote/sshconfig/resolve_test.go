package sshconfig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

const config = `# A comment
Host web* !web9
  User = deploy   # another
  Port=2200
  IdentityFile "/keys/a b"
Host web1 db
  HostName %h.Example.invalid
  User late
  IdentityFile /keys/second
  Include DIR/conf.d/*.conf
Match host *.example.invalid !user deploy
  ProxyJump hop@bastion.invalid:22
Match originalhost web9
  ProxyCommand nc -X connect %h %p
Match final host db.example.invalid
  ConnectTimeout 1m5s
Host *
  ProxyJump fallback.invalid
  User everyone
`

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// The expected values are OpenSSH 9.2's. Where ssh is installed, it is asked again.
func TestResolveAgreesWithSSH(t *testing.T) {
	dir := t.TempDir()
	file := write(t, dir+"/config", strings.ReplaceAll(config, "DIR", dir))
	write(t, dir+"/conf.d/a.conf", "Port 1000\r\nHost nobody\r\n  Port 1\r\n")
	for _, c := range []struct{ host, args, want string }{
		{"web1", "", "deploy web1.example.invalid 2200 fallback.invalid [/keys/a b /keys/second] 0"},
		{"web2", "-l me -p1 -o Port=2 -oUser=x", "me web2 1 fallback.invalid [/keys/a b] 0"},
		{"me@web2", "-o ProxyCommand=none", "me web2 2200  [/keys/a b] 0"},
		{"db", "-o IdentityFile=/keys/first", "late db.example.invalid 1000 hop@bastion.invalid:22 [/keys/first /keys/second] 65"},
		{"web9", "-o IdentityFile=/k -Cq -o 'ConnectTimeout 7'", "everyone web9 22  [/k] 7"},
	} {
		args, _ := shellwords.Split(c.args)
		args = append(args, "-F", file)
		s, err := NewResolver().Resolve(c.host, args)
		if err != nil {
			t.Fatal(err)
		}
		const format = "%v %v %v %v %v %v"
		got := fmt.Sprintf(format, s.User, s.HostName, s.Port, s.ProxyJump, s.IdentityFiles, s.ConnectTimeout.Seconds())
		if got != c.want || s.NeedsSystem != "" {
			t.Errorf("%s %s:\n got %s (needs %q)\nwant %s", c.args, c.host, got, s.NeedsSystem, c.want)
		}
		if _, err := exec.LookPath("ssh"); err != nil {
			continue
		}
		output, _ := exec.Command("ssh", append(args, "-G", c.host)...).Output()
		said := map[string][]string{}
		for line := range strings.Lines(strings.ReplaceAll(string(output), "connecttimeout none", "connecttimeout 0")) {
			keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			said[keyword] = append(said[keyword], value)
		}
		one := func(keyword string) string { return strings.Join(said[keyword], "") }
		if peer := fmt.Sprintf(format, one("user"), one("hostname"), one("port"), one("proxyjump"), said["identityfile"], one("connecttimeout")); peer != c.want {
			t.Errorf("%s %s:\n ssh %s\nwant %s", c.args, c.host, peer, c.want)
		}
	}
}

func resolveText(t *testing.T, text string, args ...string) (*Settings, error) {
	home := t.TempDir()
	write(t, home+"/.ssh/config", text)
	return (&Resolver{Home: home, LocalUser: "me", SystemFile: home + "/absent"}).Resolve("host", args)
}

func TestWhatNeedsTheSystemSSH(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffControlMaster auto\nCompression yes\nForwardX11 no":                               "",
		"Match final all\nGSSAPIAuthentication yes\nForwardX11Trusted yes\nRequiredRSASize 2048": "",
		"IgnoreUnknown Fancy*\nFancyThing 1":                                                     "",
		"Host other\nPKCS11Provider x":                                                           "",
		"ForwardX11 no\nForwardX11 yes":                                                          "",
		"ForwardX11 yes":                                                                         "ForwardX11 (",
		"\nLocalForward 1 a:2":                                                                   "config:2)",
		"Match localnetwork 192.0.2.0/24":                                                        "Match",
		"StrictHostKeyChecking perhaps":                                                          "StrictHostKeyChecking",
		"Port 70000":                                                                             "Port",
		"IdentityFile %z":                                                                        "%z",
		"IdentityFile ${SURELY_UNSET}/key":                                                       "SURELY_UNSET",
	} {
		s, err := resolveText(t, text)
		if err != nil || !strings.Contains(s.NeedsSystem, want) || (want == "") != (s.NeedsSystem == "") {
			t.Errorf("%q: got %+v, %v; want it to need %q", text, s, err, want)
		}
	}
	if s, err := resolveText(t, "", "-CR", "1:a:2"); err != nil || s.NeedsSystem != "-R" {
		t.Errorf("-R: got %+v, %v", s, err)
	}
}

func TestMistakesHaveAPosition(t *testing.T) {
	for text, want := range map[string]string{
		"\nUser 'open":   "config:2",
		"User":           "write User=VALUE",
		"Include config": "include itself",
	} {
		if _, err := resolveText(t, text); err == nil || !strings.Contains(diag.Render(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestExpansion(t *testing.T) {
	t.Setenv("KEYS", "/100%")
	const odd = `DOMAIN\a b`
	s, err := resolveText(t, "IdentityFile ${KEYS}/%r@%h:%p%%\nProxyCommand go '%n' %p # all of it", Option("User", odd)...)
	if err != nil {
		t.Fatal(err)
	}
	if s.IdentityFiles[0] != "/100%/"+odd+"@host:22%" || s.ProxyCommand != "go 'host' 22 # all of it" {
		t.Errorf("got %q and %q", s.IdentityFiles, s.ProxyCommand)
	}
}

func TestAlgorithms(t *testing.T) {
	for list, want := range map[Algorithms][]string{
		"": {"a1", "b"}, "+a*": {"a1", "b", "a2"}, "-a?": {"b"}, "^b,c": {"b", "c", "a1"}, "c,unknown,a2": {"c", "a2"}, "unknown": nil,
	} {
		if got := list.Apply([]string{"a1", "b"}, []string{"a1", "a2", "b", "c"}); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", list, got, want)
		}
	}
}
