// Package facts describes the host from /proc, /sys, /etc and netlink. It starts a program only
// for what none of those tell. What cannot be read is left empty.
package facts

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

// Host is the machine to describe.
type Host struct {
	// Root is put before every path that is read. It is empty except to describe a saved tree.
	Root string
	Env  process.Environment
}

// Read returns a file's text without the space around it, or "".
func (h Host) Read(path string) string {
	// Files in /proc and /sys are small and many, so this skips the poller and the stat of os.ReadFile.
	fd, err := unix.Open(h.Root+path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var data []byte
	var chunk [4096]byte
	for len(data) < files.ReadLimit {
		n, err := unix.Read(fd, chunk[:])
		if n <= 0 && !errors.Is(err, unix.EINTR) {
			break
		}
		data = append(data, chunk[:max(n, 0)]...)
	}
	return strings.TrimSpace(string(data))
}

// Exists follows links.
func (h Host) Exists(path string) bool { return files.Exists(h.Root + path) }

// List returns the sorted names in a folder.
func (h Host) List(dir string) []string {
	entries, _ := os.ReadDir(h.Root + dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// LinkName returns the last name in a link's target, or "".
func (h Host) LinkName(path string) string {
	target, _ := os.Readlink(h.Root + path)
	_, name := filepath.Split(target)
	return name
}

// HasTool reports whether a program is installed.
func (h Host) HasTool(name string) bool {
	_, found := h.Env.FindTool(name)
	return found
}

// Output returns what a program prints, if it is installed and succeeds.
func (h Host) Output(ctx context.Context, name string, args ...string) (string, bool) {
	tool, found := h.Env.FindTool(name)
	if !found {
		return "", false
	}
	result, err := h.Env.With("LC_ALL=C").Run(ctx, append([]string{tool}, args...)...)
	if err != nil || result.Code != 0 {
		return "", false
	}
	return result.Stdout, true
}

// Settings reads a file of NAME=value lines with the shell's quoting, such as os-release.
func (h Host) Settings(path string) map[string]string {
	settings := map[string]string{}
	for name, text := range Pairs(h.Read(path), "=") {
		if words, err := shellwords.SplitComments(text); err == nil && !strings.HasPrefix(name, "#") {
			settings[name] = strings.Join(words, " ")
		}
	}
	return settings
}

// Pairs yields the two trimmed halves of each line that has the separator.
func Pairs(text, separator string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(text) {
			if name, rest, found := strings.Cut(line, separator); found && !yield(strings.TrimSpace(name), strings.TrimSpace(rest)) {
				return
			}
		}
	}
}

// Number reads the integer that starts text, or returns 0.
func Number(text string) int64 {
	n, _ := strconv.ParseInt(text[:len(text)-len(strings.TrimLeft(text, "-0123456789"))], 10, 64)
	return n
}
