// Package sysctl reads and sets kernel parameters, now and in the files that set them at boot.
package sysctl

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// Kernel is the running kernel. A refusal is a *tool.Error.
type Kernel struct {
	Env process.Environment
	// IgnoreUnknown forgives names that this kernel does not have.
	IgnoreUnknown bool
}

// path follows sysctl(8): in a dotted name, a slash stands for a dot, as in a VLAN's name.
func path(name string) string {
	if i := strings.IndexAny(name, "./"); i >= 0 && name[i] == '.' {
		name = strings.NewReplacer(".", "/", "/", ".").Replace(name)
	}
	return "/proc/sys/" + name
}

// Get returns a parameter's value, which is empty if the kernel has no such parameter.
func (Kernel) Get(name string) (string, error) {
	text, err := files.ReadSettings(path(name))
	return strings.TrimSpace(text), err
}

// Set changes a parameter until the next boot.
func (k Kernel) Set(ctx context.Context, name, value string) error {
	return k.run(ctx, "-w", name+"="+value)
}

// Load sets every parameter that a file names.
func (k Kernel) Load(ctx context.Context, file string) error { return k.run(ctx, "-p", file) }

func (k Kernel) run(ctx context.Context, args ...string) error {
	if k.IgnoreUnknown {
		args = append([]string{"-e"}, args...)
	}
	result, err := tool.Change(ctx, tool.InEnglish(k.Env), "sysctl", args...)
	// Some releases of sysctl exit with 0 after the kernel has refused a value.
	if err == nil && regexp.MustCompile(`(?m)setting key ".+": (Invalid argument|Read-only file system)$`).MatchString(result.Stderr) {
		return &tool.Error{Argv: append([]string{"sysctl"}, args...), Result: result}
	}
	return err
}

// Equal compares values as the kernel does, whatever the space between their words.
func Equal(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }

// File is the lines of a file such as /etc/sysctl.conf.
type File []string

// Parse splits text into lines.
func Parse(text string) (f File) {
	for line := range strings.Lines(text) {
		f = append(f, strings.TrimRight(line, "\r\n"))
	}
	return f
}

func assignment(line string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(strings.TrimSpace(line), "=")
	return strings.TrimSpace(name), strings.TrimSpace(value), ok && !strings.HasPrefix(name, "#") && !strings.HasPrefix(name, ";")
}

func assigns(name string) func(string) bool {
	return func(line string) bool {
		have, _, ok := assignment(line)
		return ok && have == name
	}
}

// Get returns the value that counts, which is the last.
func (f File) Get(name string) (string, bool) {
	for _, line := range slices.Backward(f) {
		if have, value, ok := assignment(line); ok && have == name {
			return value, true
		}
	}
	return "", false
}

// Without returns the file with no line for name.
func (f File) Without(name string) File { return slices.DeleteFunc(slices.Clone(f), assigns(name)) }

// With returns the file with one line for name, where the first was or else at the end.
func (f File) With(name, value string) File {
	at := slices.IndexFunc(f, assigns(name))
	if at < 0 {
		at = len(f)
	}
	return slices.Insert(f.Without(name), at, name+" = "+value)
}

// Compact returns the file without spare spaces, and with only the first line for each name.
func (f File) Compact() (compact File) {
	seen := map[string]bool{}
	for _, line := range f {
		if name, value, ok := assignment(line); !ok {
			compact = append(compact, strings.TrimSpace(line))
		} else if !seen[name] {
			seen[name], compact = true, append(compact, name+"="+value)
		}
	}
	return compact
}

func (f File) String() string {
	if len(f) == 0 {
		return ""
	}
	return strings.Join(f, "\n") + "\n"
}
