package undo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// earlierRun is the folder of another run. Its name is a digest, so only its time tells how old it is.
type earlierRun struct {
	dir      string
	modified time.Time
}

// prune makes room for the run whose folder is own.
func prune(parent, own string) {
	var total int64
	for rank, run := range worthiestFirst(parent, own) {
		total += sizeOf(run.dir)
		if rank+1 >= keptRuns || total > keptBytes-largestRun || time.Since(run.modified) > keptAge {
			_ = os.RemoveAll(run.dir) // the next run tries again
		}
	}
}

// worthiestFirst lists the latest runs first, but those with nothing left to put back after all others.
func worthiestFirst(parent, own string) []earlierRun {
	dirs, _ := filepath.Glob(filepath.Join(parent, folderPrefix+"*")) // the pattern is sound
	var useful, spent []earlierRun
	for _, dir := range dirs {
		info, err := os.Stat(dir)
		switch {
		case err != nil || dir == own:
		case isSpent(dir):
			spent = append(spent, earlierRun{dir, info.ModTime()})
		default:
			useful = append(useful, earlierRun{dir, info.ModTime()})
		}
	}
	latestFirst := func(a, b earlierRun) int { return b.modified.Compare(a.modified) }
	slices.SortFunc(useful, latestFirst)
	slices.SortFunc(spent, latestFirst)
	return append(useful, spent...)
}

func isSpent(dir string) bool {
	entries, _ := os.ReadDir(dir) // one that cannot be read counts as in use
	isOpen := func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), finishedMark) }
	return len(entries) > 0 && !slices.ContainsFunc(entries, isOpen)
}
