package sshconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

const maxIncludeDepth = 16

// directive is one line of a configuration file, or one option of a command line.
type directive struct {
	keyword string // in lower case
	name    string // as written
	args    []string
	text    string // all that follows the keyword, unsplit
	pos     diag.Pos
	// included holds each file that an Include names.
	included [][]directive
}

func (d directive) String() string {
	if d.pos.IsKnown() {
		return fmt.Sprintf("%s (%s)", d.name, d.pos)
	}
	return d.name
}

// parseLine returns a directive with no keyword for a blank line or a comment.
func parseLine(line string, pos diag.Pos) (directive, error) {
	line = strings.TrimSpace(line)
	if line == "" || line[0] == '#' {
		return directive{}, nil
	}
	end := strings.IndexAny(line+" ", " \t=")
	d := directive{name: line[:end], keyword: strings.ToLower(line[:end]), pos: pos}
	d.text = strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(line[end:], " \t"), "="), " \t")
	var err error
	if d.args, err = splitArgs(d.text); err != nil {
		return d, diag.Errorf(pos, "the SSH option %s has %w", d.name, err)
	}
	if len(d.args) == 0 {
		return d, diag.Errorf(pos, "the SSH option %s has no value", d.name).WithHint("write %s=VALUE", d.name)
	}
	return d, nil
}

// splitArgs splits as ssh does: a backslash is special only before a quote, a space or itself.
func splitArgs(text string) ([]string, error) {
	var args []string
	for text = strings.TrimLeft(text, " \t"); text != "" && text[0] != '#'; text = strings.TrimLeft(text, " \t") {
		var arg strings.Builder
		var quote byte
		for text != "" && (quote != 0 || text[0] != ' ' && text[0] != '\t') {
			c := text[0]
			text = text[1:]
			switch {
			case c == '\\' && text != "" && (strings.IndexByte(`'"\`, text[0]) >= 0 || quote == 0 && text[0] == ' '):
				arg.WriteByte(text[0])
				text = text[1:]
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			case quote != 0 && c == quote:
				quote = 0
			default:
				arg.WriteByte(c)
			}
		}
		if quote != 0 {
			return nil, errors.New("a quote that is never closed")
		}
		args = append(args, arg.String())
	}
	return args, nil
}

// parseFile reads path and what it includes. A relative Include starts from the folder base.
func (r *Resolver) parseFile(path, base string, depth int) ([]directive, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the SSH configuration: %w", err)
	}
	var directives []directive
	for i, line := range strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n") {
		d, err := parseLine(line, diag.Pos{File: path, Line: i + 1})
		if err == nil && d.keyword == "include" {
			d.included, err = r.include(d, base, depth+1)
		}
		if err != nil {
			return nil, err
		}
		if d.keyword != "" {
			directives = append(directives, d)
		}
	}
	return directives, nil
}

func (r *Resolver) include(d directive, base string, depth int) ([][]directive, error) {
	if depth > maxIncludeDepth {
		return nil, diag.Errorf(d.pos, "SSH configuration files include each other more than %d deep", maxIncludeDepth).
			WithHint("does this file include itself?")
	}
	var files [][]directive
	for _, pattern := range d.args {
		if pattern = r.expandTilde(pattern); !filepath.IsAbs(pattern) {
			pattern = filepath.Join(base, pattern)
		}
		paths, err := filepath.Glob(pattern)
		if err != nil {
			return nil, diag.Errorf(d.pos, "cannot include %s: %w", pattern, err)
		}
		for _, path := range paths {
			hidden := strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
			if info, err := os.Stat(path); hidden || err != nil || info.IsDir() {
				continue
			}
			directives, err := r.parseFile(path, base, depth)
			if err != nil {
				return nil, err
			}
			files = append(files, directives)
		}
	}
	return files, nil
}
