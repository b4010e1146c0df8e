package authkeys

import (
	"reflect"
	"testing"
)

func TestParseKey(t *testing.T) {
	for line, want := range map[string]Key{
		"ssh-rsa AAAA  my ssh-rsa key\r\n":            {nil, "ssh-rsa", "AAAA", "my ssh-rsa key"},
		`command="a  \",b",no-pty ssh-ed25519 AAAA`:   {[]string{`command="a  \",b"`, "no-pty"}, "ssh-ed25519", "AAAA", ""},
		`command="grep ssh-rsa f" ssh-ed25519 AAAA c`: {[]string{`command="grep ssh-rsa f"`}, "ssh-ed25519", "AAAA", "c"},
		"#no-pty ssh-rsa AAAA\n":                      {Blob: "#no-pty ssh-rsa AAAA"},
		"ssh-rsa":                                     {Blob: "ssh-rsa"},
	} {
		if got := ParseKey(line); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %#v", line, got)
		}
	}
}
