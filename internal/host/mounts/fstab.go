// Package mounts mounts file systems, and edits the table of those mounted at boot.
package mounts

import (
	"slices"
	"strings"
)

// Entry is a line of fstab(5), without its escapes. Dump and Pass are empty if the line omits them.
type Entry struct{ Source, Path, Type, Options, Dump, Pass string }

// ParseEntry reads a line, unless it is blank, a comment or malformed.
func ParseEntry(line string) (Entry, bool) {
	f := strings.Fields(line)
	if comment := slices.IndexFunc(f, func(word string) bool { return word[0] == '#' }); comment >= 0 {
		f = f[:comment]
	}
	if len(f) < 4 || len(f) > 6 {
		return Entry{}, false
	}
	unescape := strings.NewReplacer(`\134`, `\`, `\040`, " ", `\046`, "&", `\011`, "\t", `\012`, "\n", `\043`, "#").Replace
	f = append(f, "", "")
	return Entry{unescape(f[0]), unescape(f[1]), unescape(f[2]), unescape(f[3]), f[4], f[5]}, true
}

func (e Entry) String() string {
	escape := strings.NewReplacer(`\`, `\134`, " ", `\040`, "&", `\046`, "\t", `\011`, "\n", `\012`).Replace
	fields := []string{e.Source, e.Path, e.Type, e.Options, e.Dump, e.Pass}
	for i, field := range fields {
		fields[i] = escape(field)
	}
	return strings.Join(fields, " ")
}

// Is reports whether e is the entry for a path. Swap areas share the path "none", so a source,
// if one is given, tells them apart.
func (e Entry) Is(path, source string) bool {
	return e.Path == path && (source == "" || e.Source == source || e.Path != "none" || e.Type != "swap")
}

// WithEntry returns a table in which want replaces the entries for its path, or else comes last.
// A table that already says so is returned as it is.
func WithEntry(table string, want Entry) string {
	var out strings.Builder
	found, differs := false, false
	for line := range strings.Lines(table) {
		if have, ok := ParseEntry(line); ok && have.Is(want.Path, want.Source) {
			if found = true; have != want {
				line, differs = want.String(), true
			}
		}
		out.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	if !found {
		out.WriteString(want.String() + "\n")
	} else if !differs {
		return table
	}
	return out.String()
}

// WithoutEntries returns a table without the entries that drop picks.
func WithoutEntries(table string, drop func(entry Entry, line string) bool) string {
	var out strings.Builder
	for line := range strings.Lines(table) {
		if entry, ok := ParseEntry(line); !ok || !drop(entry, line) {
			out.WriteString(line)
		}
	}
	return out.String()
}
