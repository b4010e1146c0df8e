// Package hostsfile edits the text of hosts(5). Lines that an edit does not concern stay as they are.
package hostsfile

import (
	"slices"
	"strings"
)

// Path is the file that the system reads.
const Path = "/etc/hosts"

// File is the lines of a file, with their line ends.
type File []string

// Parse splits text into lines.
func Parse(text string) File { return slices.Collect(strings.Lines(text)) }

func (f File) String() string { return strings.Join(f, "") }

func split(line string) (address string, names []string, comment string) {
	line, comment, _ = strings.Cut(line, "#")
	if words := strings.Fields(line); len(words) > 0 {
		address, names = words[0], words[1:]
	}
	return address, names, strings.TrimSpace(comment)
}

func join(address string, names []string, comment string) string {
	switch line := address + "\t\t" + strings.Join(names, " "); {
	case len(names) == 0:
		return ""
	case comment != "":
		return line + "\t\t# " + comment + "\n"
	default:
		return line + "\n"
	}
}

// Addresses returns each address once, in order.
func (f File) Addresses() (all []string) {
	for _, line := range f {
		if address, _, _ := split(line); address != "" && !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	return all
}

// Names returns those of an address, from all of its lines.
func (f File) Names(address string) (all []string) {
	for _, line := range f {
		if own, names, _ := split(line); own == address {
			all = append(all, names...)
		}
	}
	return all
}

// With returns the file with one line for an address, where its first was or else at the end. With no
// names it has none.
func (f File) With(address string, names []string) (edited File) {
	for _, line := range f {
		if own, _, comment := split(line); own == address {
			line, names = join(address, names, comment), nil
		} else if names != nil && !strings.HasSuffix(line, "\n") {
			line += "\n"
		}
		if line != "" {
			edited = append(edited, line)
		}
	}
	if len(names) > 0 {
		edited = append(edited, join(address, names, ""))
	}
	return edited
}

// Without returns the file with a name taken from an address.
func (f File) Without(address, name string) File {
	return f.With(address, slices.DeleteFunc(f.Names(address), func(other string) bool { return other == name }))
}
