package steps

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

// failurePattern matches the lines that fail a command, whatever its exit code.
var failurePattern = regexp.MustCompile(`^Failed:\s*0*[1-9]|^\[CRITICAL\]|Fatal|Minion did not return\. \[(No response|Not connected)\]|` +
	`Salt request timed out\. The master is not responding\.`)

// maxLine is the length at which a line without an end is shown anyway.
const maxLine = 1 << 20

// lineScanner shows one stream a line at a time, and remembers the first that means failure.
type lineScanner struct {
	progress Progress
	isError  bool

	mu      sync.Mutex
	pending []byte
	marker  string
}

func (s *lineScanner) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range bytes.Lines(data) {
		if s.pending = append(s.pending, line...); line[len(line)-1] == '\n' || len(s.pending) > maxLine {
			s.emit()
		}
	}
	return len(data), nil
}

func (s *lineScanner) emit() {
	line := strings.TrimRight(string(s.pending), "\r\n")
	if s.pending = s.pending[:0]; s.marker == "" && failurePattern.MatchString(line) {
		s.marker = line
	}
	s.progress.Line(line, s.isError)
}

func (s *lineScanner) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pending) > 0 {
		s.emit()
	}
}
