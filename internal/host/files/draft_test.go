package files

import (
	"cmp"
	"os"
	"testing"
)

func TestDraftThatCannotBeNamedIsCopied(t *testing.T) {
	name := t.TempDir() + "/f"
	d, err := createUnnamed(name)
	if err != nil {
		t.Skip("no files without names here:", err)
	}
	defer d.Close()
	_, err = d.WriteString("whole")
	if err = cmp.Or(err, draft{File: d, unnamed: true}.finishCopy(true)); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(name); string(got) != "whole" {
		t.Errorf("got %q", got)
	}
}

func TestOverwriteWithAnyLength(t *testing.T) {
	path, from := existingFile(t), existingFile(t)
	for _, text := range []string{"much longer", "same length", "short", "", "again"} {
		err := cmp.Or(os.WriteFile(from, []byte(text), 0o600), overwrite(path, from))
		if got, _ := os.ReadFile(path); err != nil || string(got) != text {
			t.Errorf("got %q, %v; want %q", got, err, text)
		}
	}
}
