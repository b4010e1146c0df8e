package states_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/salt"
)

func TestAStateThatFailsOnItsArgumentsChangesNothing(t *testing.T) {
	for _, declaration := range []string{
		"file.directory: [name: DIR/file, force: true, group: nobody-at-all]",
		"file.directory: [name: DIR/file, force: true, mode: rwx]",
		"file.directory: [name: DIR/file, force: true, recurse: [colour]]",
		"file.directory: [name: DIR/file, force: true, recurse: [ignore_files, ignore_dirs]]",
		"file.directory: [name: DIR/file, force: true, max_depth: deep]",
		"file.directory: [name: DIR/file, force: true, clean: true, exclude_pat: 'E@(']",
		"file.directory: [name: DIR/file, backupname: DIR/old, user: nobody-at-all]",
		"file.managed: [name: DIR/file, contents: new, check_cmd: 'false', backup: minion]",
		"file.line: [name: DIR/file, file_mode: 600, content: a, mode: sideways]",
		"file.line: [name: DIR/new, create: true, content: a]",
		"file.append: [name: DIR/new, text: '(', ignore_whitespace: false]",
		"file.recurse: [name: DIR/new, source: 'salt://tree', maxdepth: deep]",
		"file.serialize: [name: DIR/file, dataset: [1], serializer: json, formatter: yaml]",
		"file.serialize: [name: DIR/file, dataset_pillar: nothing, dataset: [1]]",
		"file.symlink: [name: DIR/file, target: x, force: true, user: nobody-at-all]",
	} {
		dir, m := t.TempDir(), newMinion("node")
		m.options.Set("cachedir", dir)
		if err := os.WriteFile(filepath.Join(dir, "file"), []byte("precious\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		before := describe(t, 0, dir)
		result, err := m.apply(t.Context(), "id", decode(t, strings.ReplaceAll(declaration, "DIR", dir)), false)
		if after := describe(t, 0, dir); err != nil || result.Outcome != salt.Failed || !slices.Equal(before, after) {
			t.Errorf("%s: got %v, %v and the files %q", declaration, result, err, after)
		}
	}
}
