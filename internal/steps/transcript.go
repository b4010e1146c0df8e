package steps

import (
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/record"
)

// keptLines is how much of each stream's end a transcript holds.
const keptLines = 200

// transcript keeps the last lines of a step's latest try.
type transcript struct {
	Progress
	mu             sync.Mutex
	stdout, stderr []string
}

func (t *transcript) Started(step *Step, attempt int) {
	t.Progress.Started(step, attempt)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stdout, t.stderr = nil, nil
}

func (t *transcript) Line(text string, isError bool) {
	t.Progress.Line(text, isError)
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := &t.stdout
	if isError {
		lines = &t.stderr
	}
	*lines = append((*lines)[max(0, len(*lines)+1-keptLines):], text)
}

func (t *transcript) details() record.Details {
	t.mu.Lock()
	defer t.mu.Unlock()
	return record.Details{Stdout: strings.Join(t.stdout, "\n"), Stderr: strings.Join(t.stderr, "\n")}
}
