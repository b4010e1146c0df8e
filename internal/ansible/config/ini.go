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
}

// ParseINI reads the dialect of Python's configparser. Keys keep their case. With inlineComments,
// a semicolon after a space ends the line.
func ParseINI(text, file string, inlineComments bool) ([]Entry, error) {
	var entries []Entry
	section, indent := "", -1 // indent is that of the key which the next line may continue
	for n, raw := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		pos := diag.Pos{File: file, Line: n + 1, Column: 1}
		if inlineComments {
			raw = inlineComment.ReplaceAllString(raw, "")
		}
		line := strings.TrimSpace(raw)
		depth := len(raw) - len(strings.TrimLeft(raw, " \t"))
		at := strings.IndexAny(line, "=:")
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case indent >= 0 && depth > indent:
			last := &entries[len(entries)-1]
			last.Value = strings.TrimSpace(last.Value + "\n" + line)
		case line[0] == '[' && strings.LastIndexByte(line, ']') > 1:
			section, indent = line[1:strings.LastIndexByte(line, ']')], -1
		case section == "":
			return nil, diag.Errorf(pos, "File contains no section headers").WithHint("start the file with a line such as [defaults]")
		case at < 1:
			return nil, diag.Errorf(pos, "Source contains parsing errors: this line is neither a [section] nor a setting").
				WithHint("write 'name = value', or start a comment with #")
		default:
			entries = append(entries, Entry{section, strings.TrimSpace(line[:at]), strings.TrimSpace(line[at+1:]), pos})
			indent = depth
		}
	}
	return entries, nil
}
