package undo

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func TestPruneKeepsTheLatestRuns(t *testing.T) {
	parent := t.TempDir()
	var latestFirst []string
	for age := range 2 * keptRuns {
		dir := filepath.Join(parent, folderPrefix+digest(fmt.Append(nil, age)))
		when := time.Now().Add(-time.Duration(age) * time.Hour)
		if age == 0 {
			when = when.Add(-2 * keptAge) // as if the host's clock had been set back
		}
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(dir, when, when); err != nil {
			t.Fatal(err)
		}
		latestFirst = append(latestFirst, dir)
	}

	prune(parent, latestFirst[0])

	left, _ := filepath.Glob(filepath.Join(parent, "*"))
	if want := slices.Sorted(slices.Values(latestFirst[:keptRuns])); !slices.Equal(left, want) {
		t.Errorf("left\n%v, want\n%v", left, want)
	}
}

func TestRunsThatChangeNothingPushOutNoOthers(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	path := filepath.Join(t.TempDir(), "settings")
	write := func(run string, contents func(io.Writer) error) {
		handler := Keeping(func(ctx context.Context, _ *wire.Request) (*value.Dict, error) {
			_, err := new(files.Editor).Put(ctx, path, files.Replacement{Write: contents})
			return &value.Dict{}, err
		})
		_, _ = handler(t.Context(), &wire.Request{Undo: wire.Undo{Run: run, Key: "key"}})
	}

	write("good", files.FromText("new"))
	for i := range 2 * keptRuns {
		write(fmt.Sprint("bad", i), func(io.Writer) error { return io.ErrUnexpectedEOF })
	}

	if len(findStores("good", "key")) != 1 {
		t.Error("the only run that changed something has been dropped")
	}
	if len(findStores("bad0", "key")) != 0 {
		t.Error("the runs that changed nothing pile up")
	}
}
