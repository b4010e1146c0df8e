package undo

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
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
