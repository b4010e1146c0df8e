package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/remote/transport"
	"github.com/slipway-project/slipway/internal/wire"
)

// The words that our scripts print after the mark, to be told from banners and chatty profiles.
const (
	wordBecame   = "became"
	wordStarting = "starting" // followed by the agent's path
	wordMissing  = "missing"  // followed by the platform, and gzip's path if there is one
	wordSend     = "send"
	wordGreeted  = "greeted" // stands for the agent's own greeting, and is followed by its locker
)

const (
	// maxChatter bounds what a host may print before the agent starts.
	maxChatter = 1 << 20
	// maxLastWords bounds how much of that is quoted in an error.
	maxLastWords = 1000
)

// errEnded means that a process closed its output before it printed what was expected.
var errEnded = errors.New("the command ended early")

// silenceError means that a process has not printed what was expected in time.
type silenceError struct{ error }

func newMark() string { return "slipway-" + rand.Text()[:12] }

// session follows a process that may ask for a password before it gets to work.
type session struct {
	process *transport.Process
	stdout  *bufio.Reader
	mark    string
	become  escalation

	stderrDone chan struct{}
	refused    chan error

	mu           sync.Mutex
	chatter      []byte // stdout that was skipped
	stderr       []byte
	stderrLimit  int
	stderrCut    bool
	listening    bool // for a password prompt
	gavePassword bool
}

func newSession(process *transport.Process, mark string, b escalation, stderrLimit int) *session {
	s := &session{
		process: process, stdout: bufio.NewReader(process.Stdout), mark: mark, become: b,
		stderrDone: make(chan struct{}), refused: make(chan error, 1),
		stderrLimit: stderrLimit, listening: b.active(),
	}
	go s.collectStderr()
	return s
}

func (s *session) collectStderr() {
	defer close(s.stderrDone)
	buf := make([]byte, 2048)
	for {
		n, err := s.process.Stderr.Read(buf)
		s.mu.Lock()
		room := s.stderrLimit - len(s.stderr)
		s.stderr = append(s.stderr, buf[:min(n, room)]...)
		s.stderrCut = s.stderrCut || n > room
		s.answerPrompt(&s.stderr)
		s.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// answerPrompt gives the password if output ends in a prompt, and then forgets that output. It needs the lock.
func (s *session) answerPrompt(output *[]byte) {
	if !s.listening || !s.become.isPrompt(string((*output)[bytes.LastIndexByte(*output, '\n')+1:])) {
		return
	}
	*output = nil
	switch {
	case s.become.Password == "":
		s.listening = false
		s.refused <- s.become.missingPassword()
	case s.gavePassword:
		s.listening = false
		s.refused <- s.become.wrongPassword()
	default:
		s.gavePassword = true
		go io.WriteString(s.process.Stdin, s.become.Password+"\n") //nolint:errcheck // a dead process shows on stdout
	}
}

// expect skips output until a marked line, and returns its first word and the rest.
// After an error, the session is of no further use but to explain itself.
func (s *session) expect(ctx context.Context, patience time.Duration) (word, rest string, err error) {
	type outcome struct {
		line string
		err  error
	}
	found := make(chan outcome, 1)
	go func() {
		line, err := s.scan()
		found <- outcome{line, err}
	}()
	select {
	case o := <-found:
		word, rest, _ = strings.Cut(o.line, " ")
		return word, rest, o.err
	case err := <-s.refused:
		return "", "", err
	case <-ctx.Done():
		return "", "", ctx.Err()
	case <-time.After(patience):
		return "", "", silenceError{fmt.Errorf("no answer from the host's shell within %s%s", patience, s.lastWords())}
	}
}

func (s *session) scan() (string, error) {
	for total := 0; total < maxChatter; total++ {
		c, err := s.stdout.ReadByte()
		if err != nil {
			return "", errEnded
		}
		if line, marked := s.note(c, s.stdout.Buffered() == 0); marked {
			return line, nil
		}
	}
	return "", fmt.Errorf("the host's shell printed more than %d MiB of its own%s", maxChatter>>20, s.lastWords())
}

// note takes one byte of stdout, and returns what follows the mark if that byte ends a marked line.
func (s *session) note(c byte, pause bool) (line string, marked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c != '\n' {
		s.chatter = append(s.chatter, c)
		if pause {
			s.answerPrompt(&s.chatter)
		}
		return "", false
	}
	start := bytes.LastIndexByte(s.chatter, '\n') + 1
	line = strings.TrimRight(string(s.chatter[start:]), "\r")
	if _, locker, isGreeting := strings.Cut(line, wire.Greeting); isGreeting {
		line, marked = wordGreeted+" "+locker, true
	} else {
		_, line, marked = strings.Cut(line, s.mark+" ")
	}
	if marked {
		s.chatter, s.listening = s.chatter[:start], false
	} else {
		s.chatter = append(s.chatter, c)
	}
	return line, marked
}

// awaitBecome waits until the process works as the other user, if there is one.
func (s *session) awaitBecome(ctx context.Context, patience time.Duration) error {
	if !s.become.active() {
		return nil
	}
	_, _, err := s.expect(ctx, cmp.Or(s.become.Patience, patience))
	if _, isSilent := errors.AsType[silenceError](err); isSilent {
		err = fmt.Errorf("Timed out waiting for become success or become password prompt: %w", err)
		if s.become.IsSilenceUnreachable {
			return connectionError{err}
		}
	}
	if !errors.Is(err, errEnded) {
		return err
	}
	if _, err := s.wait(); err != nil {
		return connectionError{err}
	}
	s.mu.Lock()
	gavePassword := s.gavePassword
	s.mu.Unlock()
	return s.become.refusal(s.lastWords(), gavePassword)
}

// wait returns the exit code of a process that is about to exit, once its stderr is in.
func (s *session) wait() (int, error) {
	patience := time.After(exitPatience)
	select {
	case <-s.process.Exited():
	case <-patience:
		return 0, transport.ErrLost
	}
	select {
	case <-s.stderrDone:
	case <-patience:
	}
	return s.process.Result()
}

// awaitExit gives the process time to exit by itself.
func (s *session) awaitExit() {
	select {
	case <-s.process.Exited():
	case <-time.After(exitPatience):
	}
}

// hasSucceeded reports whether the process has exited, and without a fault.
func (s *session) hasSucceeded() bool {
	select {
	case <-s.process.Exited():
		exitCode, err := s.process.Result()
		return exitCode == 0 && err == nil
	default:
		return false
	}
}

// abandon makes a process give up by ending its input.
func (s *session) abandon() {
	go s.process.Stdin.Close()
	if s.process.HasTerminal {
		s.process.Close() // a terminal has no end of input, only a hang-up
	}
	s.awaitExit()
	s.process.Close()
}

// lastWords returns ": " and the end of what the process printed, or "" if it was silent.
func (s *session) lastWords() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var words []string
	for _, output := range [][]byte{s.chatter, s.stderr} {
		text := string(output)
		if s.gavePassword { // a terminal may have echoed it
			text = strings.ReplaceAll(text, s.become.Password, "********")
		}
		if text = strings.TrimSpace(strings.ReplaceAll(text, "\r", "")); text != "" {
			words = append(words, text[max(0, len(text)-maxLastWords):])
		}
	}
	if len(words) == 0 {
		return ""
	}
	return ": " + strings.Join(words, "\n")
}
