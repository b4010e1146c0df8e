package main

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	"github.com/creack/pty"
)

// terminal is a program on a real pseudo-terminal.
type terminal struct {
	*testing.T
	cmd   *exec.Cmd
	pty   *os.File
	ended chan struct{}

	mu     sync.Mutex
	output []byte
}

func startOnTerminal(t *testing.T, dir, line string) *terminal {
	t.Helper()
	term := &terminal{T: t, cmd: exec.Command("sh", "-c", line), ended: make(chan struct{})}
	term.cmd.Dir = dir
	term.cmd.Env = append(os.Environ(), "TERM=xterm", "NO_COLOR=", "SLIPWAY_PLAIN=", "PWD="+dir, "ANSIBLE_TRANSPORT=local", "ANSIBLE_INVENTORY=hosts.ini")
	var err error
	if term.pty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Cols: 100, Rows: 24}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { term.pty.Close() })
	go func() {
		defer close(term.ended)
		for buffer := make([]byte, 1<<16); ; {
			n, err := term.pty.Read(buffer)
			term.mu.Lock()
			term.output = append(term.output, buffer[:max(n, 0)]...)
			term.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	return term
}

func (t *terminal) raw() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.output)
}

// await returns once the screen has matched a pattern.
func (t *terminal) await(pattern string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if screen, _ := render(t.raw()); regexp.MustCompile("(?m)" + pattern).MatchString(screen) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the screen never matched %s:\n%s", pattern, screen)
		}
	}
}

func (t *terminal) typeIn(keys string) {
	if _, err := t.pty.WriteString(keys); err != nil {
		t.Fatal(err)
	}
}

// finish waits for the program, and checks the screen that it leaves. A pattern after "!" must not match.
func (t *terminal) finish(exitCode int, patterns ...string) {
	t.Helper()
	_ = t.cmd.Wait()
	<-t.ended
	screen, strays := render(t.raw())
	if strays != nil || t.cmd.ProcessState.ExitCode() != exitCode {
		t.Errorf("%s, want %d; stray control characters: %q", t.cmd.ProcessState, exitCode, strays)
	}
	for _, pattern := range append(patterns, `!\d/\d+ hosts?  |^  slowest: |^  retrying: `) {
		if text, isBanned := strings.CutPrefix(pattern, "!"); regexp.MustCompile("(?m)"+text).MatchString(screen) == isBanned {
			t.Errorf("the screen does not fit %s", pattern)
		}
	}
	if t.Failed() {
		t.Fatalf("%s:\n%s", t.cmd.Args[2], screen)
	}
}

var terminalCodes = regexp.MustCompile(`(?s)\x1b[78D]|\x1b\[(\d+A|[BJK]|[\d;]*m|\?7[hl])|.`)

// render plays output on a screen of endless size. Strays are the control characters that Slipway has no use for.
func render(output string) (screen string, strays []string) {
	rows, row, column, savedRow, savedColumn := [][]rune{nil}, 0, 0, 0, 0
	for _, code := range terminalCodes.FindAllString(output, -1) {
		switch char := []rune(code)[0]; {
		case code == "\r":
			column = 0
		case code == "\n", code == "\x1bD", code == "\x1b[B":
			row++
		case code == "\x1b7":
			savedRow, savedColumn = row, column
		case code == "\x1b8":
			row, column = savedRow, savedColumn
		case code == "\x1b[K":
			rows[row] = rows[row][:min(column, len(rows[row]))]
		case code == "\x1b[J":
			rows = append(rows[:row], rows[row][:min(column, len(rows[row]))])
		case len(code) > 1 && strings.HasSuffix(code, "A"):
			up, _ := strconv.Atoi(code[2 : len(code)-1])
			row = max(0, row-up)
		case len(code) > 1 && char == '\x1b':
		case unicode.IsControl(char) && char != '\t':
			strays = append(strays, code)
		default:
			for len(rows[row]) <= column {
				rows[row] = append(rows[row], ' ')
			}
			rows[row][column] = char
			column++
		}
		for len(rows) <= row {
			rows = append(rows, nil)
		}
	}
	for _, line := range rows {
		screen += string(line) + "\n"
	}
	return screen, strays
}
