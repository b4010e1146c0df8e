package modules

import (
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func blockInFileModule() *module.Module {
	return define(module.Spec{
		Name: "blockinfile", Summary: "Keep a block of lines between two markers in a text file.", CheckMode: true,
		Traits: trait.FileEdit | trait.PlainFileWork,
		Options: FileOptions([]module.Option{
			editedPathOption(),
			{Name: "state", Default: "present", Choices: []string{"absent", "present"}, Doc: "Whether the block should be there."},
			{Name: "block", Aliases: []string{"content"}, Default: "", Doc: "The text between the markers. If it is empty, the block is removed."},
			{Name: "marker", Default: "# {mark} ANSIBLE MANAGED BLOCK", Doc: "The line before and after the block; `{mark}` tells them apart."},
			{Name: "marker_begin", Default: "BEGIN", Doc: "`{mark}` in the first marker."},
			{Name: "marker_end", Default: "END", Doc: "`{mark}` in the second marker."},
			{Name: "insertafter", Doc: "A new block follows the last line that matches this; `EOF`, the default, is the end of the file."},
			{Name: "insertbefore", Doc: "A new block precedes the last line that matches this; `BOF` is the start of the file."},
			{Name: "prepend_newline", Type: module.Bool, Default: false, Doc: "Keep a blank line before the block, unless it starts the file."},
			{Name: "append_newline", Type: module.Bool, Default: false, Doc: "Keep a blank line after the block, unless it ends the file."},
			{Name: "create", Type: module.Bool, Default: false, Doc: "Create the file if it is missing."},
			encodingOption(rules.NewFileOptions), backupOption(), validateOption(),
		}...),
		MutuallyExclusive: [][]string{{"insertbefore", "insertafter"}},
	}, editText(runBlockInFile))
}

func runBlockInFile(f *textFile) (*value.Dict, error) {
	present := f.Str("state") == "present"
	switch {
	case !f.exists && !f.Bool("create"):
		return nil, f.missing("Path")
	case !f.exists && !present:
		if err := f.makeFolder(); err != nil { // as in Ansible, though no change is reported
			return nil, err
		}
		return value.DictOf("changed", false, "msg", "File "+f.path+" not present"), nil
	}
	begin, err := f.markerLine("marker_begin")
	if err != nil {
		return nil, err
	}
	end, err := f.markerLine("marker_end")
	if err != nil {
		return nil, err
	}
	above, below, err := f.aroundBlock(begin, end)
	if err != nil {
		return nil, err
	}
	block, message := "", "Block removed"
	if present && f.Str("block") != "" {
		block, message = begin+withNewline(f.Str("block"))+end, "Block inserted"
	}
	if len(above) > 0 {
		last := &above[len(above)-1]
		if *last = withNewline(*last); present && f.Bool("prepend_newline") && *last != "\n" {
			block = "\n" + block
		}
	}
	if present && f.Bool("append_newline") && len(below) > 0 && below[0] != "\n" {
		block += "\n"
	}
	contents := strings.Join(above, "") + block + strings.Join(below, "")
	if !f.exists {
		message = "File created"
	} else if contents == f.contents {
		message = ""
	}
	done, err := f.save(contents, message)
	if err != nil {
		return nil, err
	}
	result := value.DictOf("changed", done.changed, "msg", done.message, "diff", f.diffs(contents, done.changes))
	if done.backup != "" {
		result.Set("backup_file", done.backup)
	}
	return result, nil
}

// markerLine fills in {mark}. As in Ansible, a backslash in the option starts an escape.
func (f *textFile) markerLine(option string) (string, error) {
	mark, err := pyre.Compile(pyre.Escape("{mark}"), 0)
	if err != nil {
		return "", err
	}
	line, _, err := mark.Sub(f.Str(option), f.Str("marker"), 0)
	return line + "\n", err
}

// splitAnyLines cuts after each \n, \r\n and lone \r.
func splitAnyLines(text string) (lines []string) {
	for text != "" {
		end := strings.IndexAny(text, "\r\n") + 1
		if end == 0 {
			end = len(text)
		} else if strings.HasPrefix(text[end-1:], "\r\n") {
			end++
		}
		lines, text = append(lines, text[:end]), text[end:]
	}
	return lines
}

// aroundBlock returns the lines above and below the block, or the place for a new one.
func (f *textFile) aroundBlock(begin, end string) (above, below []string, err error) {
	lines := splitAnyLines(f.contents)
	first, last := -1, -1
	for i, line := range lines {
		if line == begin {
			first = i
		}
		if line == end {
			last = i
		}
	}
	if first >= 0 && last >= 0 {
		return lines[:min(first, last)], lines[max(first, last)+1:], nil
	}
	at, err := f.newBlockPlace(lines)
	if err != nil {
		return nil, nil, err
	}
	return lines[:at], lines[at:], nil
}

func (f *textFile) newBlockPlace(lines []string) (int, error) {
	option, offset := "insertafter", 1
	switch {
	case f.Str("insertbefore") == "BOF":
		return 0, nil
	case f.Has("insertbefore"):
		option, offset = "insertbefore", 0
	case !f.Has("insertafter") || f.Str("insertafter") == "EOF":
		return len(lines), nil
	}
	re, err := f.regexp(option, pyre.Bytes)
	if err != nil {
		return 0, err
	}
	if re.Flags()&pyre.Multiline == 0 {
		anchor, _, err := findLine(lines, re, false)
		if anchor < 0 {
			return len(lines), err
		}
		return anchor + offset, err
	}
	// With (?m) the pattern may span lines, and its first match counts.
	match, err := re.Search(f.contents)
	if match == nil {
		return len(lines), err
	}
	edge, end := match.ByteSpan(0)
	if option == "insertafter" {
		edge = end
	}
	return min(strings.Count(f.contents[:edge], "\n")+offset, len(lines)), nil
}
