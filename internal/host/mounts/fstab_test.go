package mounts

import "testing"

func TestWithEntry(t *testing.T) {
	const table = "/dev/a none swap sw 0 0\nsshfs#host:/\t/a\\040b  fuse ro 0 0 # why"
	for want, entry := range map[string]Entry{
		table:                                 {"sshfs#host:/", "/a b", "fuse", "ro", "0", "0"},
		table + "\n/dev/b none swap sw 0 0\n": {"/dev/b", "none", "swap", "sw", "0", "0"},
		"/dev/a none swap sw 0 0\nx\\012y /a\\040b t o 0 2\n": {"x\ny", "/a b", "t", "o", "0", "2"},
	} {
		if got := WithEntry(table, entry); got != want {
			t.Errorf("%v: got %q", entry, got)
		} else if again := WithEntry(got, entry); again != got {
			t.Errorf("%v: then %q", entry, again)
		}
	}
}
