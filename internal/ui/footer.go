package ui

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/slipway-project/slipway/internal/diag"
)

// The footer hangs below the cursor, which stays where the next text belongs. So erasing it needs no
// count of lines, which a resize would spoil, and a prompt of ssh's or a typed key is never overwritten.
const (
	saveCursor    = "\x1b7"
	restoreCursor = "\x1b8"
	// lineDown keeps the column, and scrolls at the bottom.
	lineDown = "\x1bD"
	// eraseBelow starts at the cursor, which Enter may have moved onto the footer.
	eraseBelow  = "\x1b[K\x1b[B\r\x1b[J"
	wrapOff     = "\x1b[?7l"
	wrapOn      = "\x1b[?7h"
	usualWidth  = 80
	usualHeight = 24
)

// footer is the lines that are redrawn in place. The console's lock guards it.
type footer struct {
	// screen is nil unless standard output is a terminal that can move its cursor.
	screen  *os.File
	lines   [][]Span
	isDrawn bool
	pauses  int
}

// IsLive reports whether standard output can show progress in place.
func (c *Console) IsLive() bool { return c.footer.screen != nil }

func (c *Console) size() (width, height int) {
	if c.IsLive() {
		if width, height, err := term.GetSize(int(c.footer.screen.Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
	}
	return usualWidth, usualHeight
}

func (c *Console) isInBackground() bool {
	group, err := unix.IoctlGetInt(int(c.footer.screen.Fd()), unix.TIOCGPGRP)
	return err == nil && group != unix.Getpgrp()
}

// frame returns what draws the footer now, or "" if it is not to be seen.
func (c *Console) frame() string {
	if !c.IsLive() || len(c.footer.lines) == 0 || c.footer.pauses > 0 || c.isInBackground() {
		return ""
	}
	width, height := c.size()
	var rows []string
	for _, line := range c.footer.lines[:min(len(c.footer.lines), height/2)] {
		rows = append(rows, c.fit(line, width-1))
	}
	if rows == nil {
		return ""
	}
	return strings.Repeat(lineDown, len(rows)) + fmt.Sprintf("\x1b[%dA", len(rows)) +
		saveCursor + eraseBelow + wrapOff + strings.Join(rows, "\r\n") + wrapOn + restoreCursor
}

// fit paints spans as one row of at most so many characters.
func (c *Console) fit(spans []Span, room int) string {
	var row strings.Builder
	for _, span := range spans {
		text := []rune(oneLine(span.Text))
		text = text[:max(0, min(len(text), room))]
		room -= len(text)
		row.WriteString(c.paint(span.Color, string(text)))
	}
	return row.String()
}

func oneLine(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(diag.Printable(text))
}

func (c *Console) eraseFooter() {
	if c.footer.isDrawn {
		c.footer.isDrawn = false
		_, _ = io.WriteString(c.footer.screen, saveCursor+eraseBelow+restoreCursor) // as in write
	}
}

func (c *Console) drawFooter() {
	if frame := c.frame(); frame == "" {
		c.eraseFooter()
	} else {
		c.footer.isDrawn = true
		_, _ = io.WriteString(c.footer.screen, frame) // as in write
	}
}

func (c *Console) setFooter(lines [][]Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.footer.lines = lines
	c.drawFooter()
}

// Pause takes the progress off the screen until resume is called.
func (c *Console) Pause() (resume func()) {
	add := func(pauses int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.footer.pauses += pauses
		c.drawFooter()
	}
	add(1)
	return func() { add(-1) }
}

func (c *Console) isPaused() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.footer.pauses > 0
}

// Above returns a writer for text that is already fit for a terminal. It goes above any progress.
func (c *Console) Above(stream io.Writer) io.Writer { return above{c, stream} }

type above struct {
	console *Console
	stream  io.Writer
}

func (a above) Write(text []byte) (int, error) {
	a.console.mu.Lock()
	defer a.console.mu.Unlock()
	a.console.eraseFooter()
	defer a.console.drawFooter()
	return a.stream.Write(text)
}
