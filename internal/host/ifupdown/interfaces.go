// Package ifupdown reads and edits the files of Debian's ifupdown, and brings interfaces up and down.
package ifupdown

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
)

// MainFile is the file that ifup reads first.
const MainFile = "/etc/network/interfaces"

// Interface is all that the files say of one interface.
type Interface struct {
	Name          string
	Auto, Hotplug bool
	Stanzas       []Stanza
}

// Stanza configures one address family, such as "inet", by one method, such as "static".
type Stanza struct {
	Family, Method string
	Options        []Option
}

// Option is one line of a stanza.
type Option struct{ Name, Value string }

func (i Interface) String() string {
	var text strings.Builder
	if i.Auto {
		text.WriteString("auto " + i.Name + "\n")
	}
	if i.Hotplug {
		text.WriteString("allow-hotplug " + i.Name + "\n")
	}
	for _, stanza := range i.Stanzas {
		text.WriteString("iface " + i.Name + " " + stanza.Family + " " + stanza.Method + "\n")
		for _, option := range stanza.Options {
			text.WriteString("    " + option.Name + " " + option.Value + "\n")
		}
	}
	return text.String()
}

// Config is a file with all those that it sources.
type Config struct{ files []file }

type file struct{ path, text string }

// Read reads the files at paths, and those that they source. A missing file counts as empty.
func Read(paths ...string) (*Config, error) {
	c := &Config{}
	for queue := paths; len(queue) > 0; queue = queue[1:] {
		path := filepath.Clean(queue[0])
		if files.IsDir(path) || slices.ContainsFunc(c.files, func(f file) bool { return f.path == path }) {
			continue
		}
		text, err := files.ReadSettings(path)
		if err != nil {
			return nil, err
		}
		c.files = append(c.files, file{path, text})
		queue = append(queue, sourcedBy(path, text)...)
	}
	return c, nil
}

func sourcedBy(path, text string) (paths []string) {
	isPart := regexp.MustCompile(`^[a-zA-Z0-9_-]+$`) // as run-parts picks them
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) < 2 || !strings.HasPrefix(words[0], "source") {
			continue
		}
		pattern := words[1]
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(filepath.Dir(path), pattern)
		}
		for _, match := range slices.Sorted(slices.Values(files.Glob("/", pattern))) {
			if words[0] == "source" {
				paths = append(paths, match)
				continue
			}
			entries, _ := os.ReadDir(match) // ifup passes over what is no folder
			for _, entry := range entries {
				if isPart.MatchString(entry.Name()) {
					paths = append(paths, filepath.Join(match, entry.Name()))
				}
			}
		}
	}
	return paths
}

// endsStanza reports whether a line that starts with a word is no option.
func endsStanza(word string) bool {
	others := []string{"iface", "mapping", "auto", "rename", "source", "source-directory", "no-auto-down", "no-scripts"}
	return slices.Contains(others, word) || strings.HasPrefix(word, "allow-")
}

// logicalLines splits a text, but not after a backslash.
func logicalLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if last := len(lines) - 1; last >= 0 && strings.HasSuffix(lines[last], "\\\n") && !strings.HasPrefix(lines[last], "#") {
			lines[last] += line
		} else {
			lines = append(lines, line)
		}
	}
	return lines
}

// extract adds to found what a text says of that interface. It returns the other lines, and the place
// among them of the interface's first stanza, which is -1 if there is none.
func extract(text string, found *Interface) (rest []string, place int) {
	place = -1
	isInside := false
	for _, line := range logicalLines(text) {
		words := strings.Fields(strings.ReplaceAll(line, "\\\n", " "))
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			rest = append(rest, line)
			continue
		}
		isInside = isInside && !endsStanza(words[0])
		isListed := slices.Contains(words[1:], found.Name)
		switch {
		case isInside:
			stanza := &found.Stanzas[len(found.Stanzas)-1]
			stanza.Options = append(stanza.Options, Option{words[0], strings.Join(words[1:], " ")})
		case words[0] == "iface" && len(words) >= 4 && words[1] == found.Name:
			found.Stanzas, isInside = append(found.Stanzas, Stanza{Family: words[2], Method: words[3]}), true
			if place < 0 {
				place = len(rest)
			}
		case isListed && slices.Contains([]string{"auto", "allow-auto", "allow-hotplug"}, words[0]):
			found.Hotplug = found.Hotplug || words[0] == "allow-hotplug"
			found.Auto = found.Auto || words[0] != "allow-hotplug"
			if others := slices.DeleteFunc(words, func(word string) bool { return word == found.Name }); len(others) > 1 {
				rest = append(rest, strings.Join(others, " ")+"\n")
			}
		default:
			rest = append(rest, line)
		}
	}
	return rest, place
}

// Find returns an interface. It has no Stanzas if no file configures it.
func (c *Config) Find(name string) Interface {
	found := Interface{Name: name}
	for _, f := range c.files {
		extract(f.text, &found)
	}
	return found
}

// Home returns the first file that configures an interface, or else the first file.
func (c *Config) Home(name string) string {
	for _, f := range c.files {
		if _, place := extract(f.text, &Interface{Name: name}); place >= 0 {
			return f.path
		}
	}
	return c.files[0].path
}

// Put writes an interface into home, which must be one of the files, and takes it out of the others.
// Every line that is not about the interface stays as it is.
func (c *Config) Put(ctx context.Context, disk *files.Editor, wanted Interface, home string) error {
	var homeFirst []file // so that a failure leaves the interface configured
	for _, f := range c.files {
		if f.path == home {
			homeFirst = slices.Insert(homeFirst, 0, f)
		} else {
			homeFirst = append(homeFirst, f)
		}
	}
	for _, f := range homeFirst {
		rest, place := extract(f.text, &Interface{Name: wanted.Name})
		if f.path == home {
			if place < 0 {
				place = len(rest)
			}
			if place > 0 && !strings.HasSuffix(rest[place-1], "\n") {
				rest[place-1] += "\n"
			}
			rest = slices.Insert(rest, place, wanted.String())
		}
		if text := strings.Join(rest, ""); text != f.text {
			if err := disk.WriteSettings(ctx, f.path, text); err != nil {
				return err
			}
		}
	}
	return nil
}
