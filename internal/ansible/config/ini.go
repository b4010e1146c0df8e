package config

import (
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

var inlineComment = regexp.MustCompile(`\s;.*$`)

// Entry is one key of an INI file.
type Entry struct {
	Section, Key, Value string
	Pos                 diag.Pos
	// Bare marks a key that has no value at all.
	Bare bool
}

// INIOptions vary the dialect.
type INIOptions struct {
	// InlineComments lets a semicolon after a space end the line.
	InlineComments bool
	BareKeys       bool
}

// ParseINI reads the dialect of Python's configparser. Keys keep their case.
func ParseINI(text, file string, options INIOptions) ([]Entry, error) {
	var entries []Entry
	section, indent := "", -1 // indent is that of the key which the next line may continue
	breaks := 1               // since the last line that counts: a value keeps the empty lines inside it
	for n, raw := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff")), "\n") {
		pos := diag.Pos{File: file, Line: n + 1, Column: 1}
		if options.InlineComments {
			raw = inlineComment.ReplaceAllString(raw, "")
		}
		line := strings.TrimSpace(raw)
		depth := len(raw) - len(strings.TrimLeft(raw, " \t"))
		at := strings.IndexAny(line, "=:")
		switch {
		case line == "":
			breaks++
			continue
		case line[0] == '#' || line[0] == ';':
			continue
		case indent >= 0 && depth > indent:
			last := &entries[len(entries)-1]
			last.Value = strings.TrimSpace(last.Value + strings.Repeat("\n", breaks) + line)
		case line[0] == '[' && strings.LastIndexByte(line, ']') > 1:
			section, indent = line[1:strings.LastIndexByte(line, ']')], -1
		case section == "":
			return nil, diag.Errorf(pos, "File contains no section headers").WithHint("start the file with a line such as [defaults]")
		case at < 0 && options.BareKeys:
			entries = append(entries, Entry{Section: section, Key: line, Pos: pos, Bare: true})
		case at < 1:
			return nil, diag.Errorf(pos, "Source contains parsing errors: this line is neither a [section] nor a setting").
				WithHint("write 'name = value', or start a comment with #")
		default:
			entries = append(entries, Entry{Section: section, Key: strings.TrimSpace(line[:at]), Value: strings.TrimSpace(line[at+1:]), Pos: pos})
			indent = depth
		}
		breaks = 1
	}
	return entries, nil
}
