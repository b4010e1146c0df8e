// Package ui is the operator's terminal. Nothing reaches it with control characters left in.
package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/slipway-project/slipway/internal/diag"
)

// Color is an ANSI colour code.
type Color string

// The colours in use.
const (
	Plain     Color = ""
	Red       Color = "0;31"
	BrightRed Color = "1;31"
	Green     Color = "0;32"
	Yellow    Color = "0;33"
	Blue      Color = "0;34"
	Purple    Color = "1;35"
	Cyan      Color = "0;36"
	Gray      Color = "1;30"
	Bold      Color = "1"
	Faint     Color = "2"
)

const narrowestWidth = 79

// Console is safe for concurrent use.
type Console struct {
	In       *os.File
	Out, Err io.Writer
	// Log, if set, gets a copy of everything, without colour.
	Log      io.Writer
	UseColor bool
	Width    int

	mu     sync.Mutex
	warned map[string]bool
	footer footer
	losses losses
}

// NewConsole returns the process's own console.
func NewConsole() *Console {
	c := &Console{In: os.Stdin, Width: narrowestWidth}
	c.Out, c.Err = c.Watch("standard output", os.Stdout), c.Watch("standard error", os.Stderr)
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
		c.Width = max(narrowestWidth, width-1)
		c.UseColor = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		if kind := os.Getenv("TERM"); kind != "" && kind != "dumb" && os.Getenv("SLIPWAY_PLAIN") == "" {
			c.footer.screen = os.Stdout
		}
	}
	return c
}

// Span is text in one colour.
type Span struct {
	Color Color
	Text  string
}

// Print writes a line to standard output.
func (c *Console) Print(color Color, text string) { c.write(c.Out, Span{color, text}) }

// PrintSpans writes a line of several colours to standard output.
func (c *Console) PrintSpans(spans ...Span) { c.write(c.Out, spans...) }

// PrintError writes a line to standard error.
func (c *Console) PrintError(color Color, text string) { c.write(c.Err, Span{color, text}) }

// PrintErrorSpans writes a line of several colours to standard error.
func (c *Console) PrintErrorSpans(spans ...Span) { c.write(c.Err, spans...) }

// Say writes a line to standard output.
func (c *Console) Say(text string) { c.Print(Plain, text) }

// Banner writes a heading, filled to the console's width.
func (c *Console) Banner(text string) {
	text = strings.TrimSpace(text)
	c.Say("\n" + text + " " + strings.Repeat("*", max(3, c.Width-utf8.RuneCountInString(text))))
}

// Warn writes a warning, unless it has been written before.
func (c *Console) Warn(message string) { c.once("[WARNING]: " + message) }

// Deprecate is Warn for something that will be removed.
func (c *Console) Deprecate(message string) { c.once("[DEPRECATION WARNING]: " + message) }

func (c *Console) once(message string) {
	c.mu.Lock()
	repeated := c.warned[message]
	if c.warned == nil {
		c.warned = map[string]bool{}
	}
	c.warned[message] = true
	c.mu.Unlock()
	if !repeated {
		c.PrintError(Purple, message)
	}
}

func (c *Console) write(to io.Writer, spans ...Span) {
	var plain, painted strings.Builder
	for i, span := range spans {
		text := diag.Printable(span.Text)
		if i == len(spans)-1 {
			text = strings.TrimSuffix(text, "\n")
		}
		plain.WriteString(text)
		painted.WriteString(c.paint(span.Color, text))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eraseFooter()
	defer c.drawFooter()
	_, _ = io.WriteString(to, painted.String()+"\n") // the stream is watched
	if c.Log != nil {
		_, _ = io.WriteString(c.Log, logLine(spans[0].Color, plain.String()))
	}
}

func (c *Console) paint(color Color, text string) string {
	if !c.UseColor || color == Plain {
		return text
	}
	start, end := "\x1b["+string(color)+"m", "\x1b[0m"
	return start + strings.ReplaceAll(text, "\n", end+"\n"+start) + end
}

// logLine has the form of Ansible's log, whose levels follow the colours.
func logLine(color Color, text string) string {
	level := cmp.Or(map[Color]string{Red: "ERROR", BrightRed: "ERROR", Purple: "WARNING"}[color], "INFO")
	return fmt.Sprintf("%s p=%d u=%s n=ansible %s| %s\n",
		time.Now().Format("2006-01-02 15:04:05,000"), os.Getpid(), os.Getenv("USER"), level, strings.TrimLeft(text, "\n"))
}

// IsInteractive reports whether someone can answer a question.
func (c *Console) IsInteractive() bool { return c.In != nil && term.IsTerminal(int(c.In.Fd())) }

// Ask reads a line. A secret one is read from the terminal even if standard input is not that.
func (c *Console) Ask(ctx context.Context, prompt string, echo bool) (string, error) {
	defer c.Pause()()
	in, out := c.In, c.Err
	if !echo && !c.IsInteractive() {
		if tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0); err == nil {
			defer tty.Close()
			in, out = tty, tty // sshpass and its kind watch the terminal for the prompt
		}
	}
	fd := int(in.Fd())
	state, notTerminal := term.GetState(fd)
	_, _ = io.WriteString(out, diag.Printable(prompt))
	type reply struct {
		line []byte
		err  error
	}
	replies := make(chan reply, 1)
	go func() {
		var r reply
		if echo || notTerminal != nil {
			r.line, r.err = readLine(in)
		} else {
			r.line, r.err = term.ReadPassword(fd)
			_, _ = io.WriteString(out, "\n")
		}
		replies <- r
	}()
	select {
	case r := <-replies:
		return string(r.line), r.err
	case <-ctx.Done():
		if notTerminal == nil {
			_ = term.Restore(fd, state) // so that typing shows again
		}
		return "", ctx.Err()
	}
}

// readLine takes no more than the line, since the next question may be answered by the same pipe.
func readLine(in io.Reader) (line []byte, err error) {
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		if _, err = io.ReadFull(in, next); errors.Is(err, io.EOF) && len(line) > 0 {
			return line, nil
		} else if err != nil || next[0] == '\n' {
			return []byte(strings.TrimSuffix(string(line), "\r")), err
		}
	}
}
