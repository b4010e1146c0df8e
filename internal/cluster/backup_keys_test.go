package cluster

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
)

func TestABackupKeyIsNeverReplacedOrQuoted(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	dir, _ := keysDir()
	path := filepath.Join(dir, "prod.key")
	var seen [][]string
	for range 2 {
		if err := makeKey(path); err != nil {
			t.Fatal(err)
		}
		keys, err := openingKeys("")
		if err != nil {
			t.Fatal(err)
		}
		seen = append(seen, recipientsOf(keys))
	}
	text, _ := os.ReadFile(path)
	if info, _ := os.Stat(path); len(seen[0]) != 1 || !slices.Equal(seen[0], seen[1]) || info.Mode().Perm() != 0o600 {
		t.Errorf("the keys are %v, in a file of mode %v", seen, info.Mode())
	}

	write(t, path, strings.ReplaceAll(string(text), "\n", "\r\n"))
	if keys, err := openingKeys(path); err != nil || !slices.Equal(recipientsOf(keys), seen[0]) {
		t.Errorf("with CRLF: %v", err)
	}
	write(t, path, "AGE-SECRET-KEY-1SESAME")
	if _, err := openingKeys(path); err == nil || strings.Contains(diag.Render(err), "SESAME") {
		t.Errorf("got %v", err)
	}
}
