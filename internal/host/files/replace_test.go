package files

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func existingFile(t *testing.T) string {
	t.Helper()
	path := t.TempDir() + "/f"
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReplaceKeepsOwnerModeAndExtendedAttributes(t *testing.T) {
	path := existingFile(t)
	hasExtended := unix.Setxattr(path, "user.note", []byte("kept"), 0) == nil
	_ = os.Chown(path, 12345, 54321) // takes effect only for root
	if err := chmod(path, 0o4751); err != nil {
		t.Fatal(err)
	}
	before, _ := Stat(path)
	var e Editor
	backups := map[string]bool{}
	for range 2 {
		done, err := e.Replace(t.Context(), path, Replacement{Write: FromText("new"), Backup: true})
		if err != nil {
			t.Fatal(err)
		}
		backups[done.Backup] = true
		for _, name := range []string{path, done.Backup} {
			after, _ := Stat(name)
			note, _ := readExtended(name, "user.note")
			if after.Uid != before.Uid || after.Gid != before.Gid || after.Permissions() != 0o4751 || (hasExtended && string(note) != "kept") {
				t.Errorf("%s: got %d:%d %o %q", name, after.Uid, after.Gid, after.Permissions(), note)
			}
		}
	}
	if text, _ := Read(path, ReadLimit); text != "new" || len(backups) != 2 {
		t.Errorf("got %q and the backups %v", text, backups)
	}
}

func TestAFailedReplaceLeavesNoTrace(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		ctx context.Context
		Replacement
	}{
		"broken transfer": {t.Context(), Replacement{Write: func(w io.Writer) error { return errors.Join(FromText("half")(w), io.ErrUnexpectedEOF) }}},
		"refused":         {t.Context(), Replacement{Write: FromText("new"), Backup: true, Validate: func(string) error { return errors.New("no") }}},
		"unknown owner":   {t.Context(), Replacement{Write: FromText("new"), Attributes: Attributes{Owner: "no-such-user"}}},
		"cancelled":       {cancelled, Replacement{Write: FromText("new")}},
	} {
		path := existingFile(t)
		_, err := new(Editor).Replace(c.ctx, path, c.Replacement)
		text, _ := Read(path, ReadLimit)
		if entries, _ := os.ReadDir(filepath.Dir(path)); err == nil || text != "old" || len(entries) != 1 {
			t.Errorf("%s: got %v, %q, %v", name, err, text, entries)
		}
	}
}

func TestFlags(t *testing.T) {
	path := existingFile(t)
	if _, err := Flags(path); err != nil {
		t.Skip(err)
	}
	for _, step := range []struct {
		flags        string
		changes, has bool
	}{{"+d", true, true}, {"+d", false, true}, {"-d", true, false}} {
		changes, err := new(Editor).SetAttributes(t.Context(), path, Attributes{Flags: step.flags})
		if letters, _ := Flags(path); err != nil || (changes != nil) != step.changes || strings.Contains(letters, "d") != step.has {
			t.Errorf("%s: got %v, %v, %s", step.flags, changes, err, letters)
		}
	}
}
