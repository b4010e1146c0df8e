package minion

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func editStates() map[string]*State {
	const sourced = " source template defaults context"
	const otherSources = "sources source_hash source_hashes"
	return map[string]*State{
		"file.replace": {
			Takes: "pattern repl count flags bufsize append_if_not_found prepend_if_not_found not_found_content backup " +
				"show_changes ignore_if_missing backslash_literal",
			Traits: trait.Gentle, // the pattern may match what it has written
			apply:  onPath(replaceText),
		},
		"file.blockreplace": {
			Takes: "marker_start marker_end content append_if_not_found prepend_if_not_found append_newline " +
				"insert_before_match insert_after_match backup show_changes" + sourced,
			Refuses: otherSources, Traits: trait.Rule(blockTraits), apply: onPath(replaceBlock),
		},
		"file.append": {
			Takes: "text makedirs ignore_whitespace" + sourced, Refuses: otherSources,
			Traits: trait.Rule(appendTraits), apply: onPath(func(t *task) error { return t.addText(true) }),
		},
		"file.prepend": {
			Takes: "text makedirs" + sourced, Refuses: "header " + otherSources,
			Traits: trait.FileEdit, apply: onPath(func(t *task) error { return t.addText(false) }),
		},
		"file.comment": {
			Takes:  "regex char backup ignore_missing",
			Traits: trait.FileEdit, apply: onPath(func(t *task) error { return t.toggleComment(true) }),
		},
		"file.uncomment": {
			Takes:  "regex char backup",
			Traits: trait.FileEdit, apply: onPath(func(t *task) error { return t.toggleComment(false) }),
		},
		"file.keyvalue": {
			Takes: "key value key_values separator append_if_not_found prepend_if_not_found search_only show_changes " +
				"ignore_if_missing count uncomment key_ignore_case value_ignore_case",
			Traits: trait.Gentle, // with a count above 1, each run adds a line
			apply:  onPath(setKeys),
		},
		"file.line": {
			Takes: "content match mode location before after show_changes quiet indent create user group file_mode", Refuses: "backup",
			Traits: trait.Gentle, // a second run may insert again, or delete the next line that matches
			apply:  onPath(editLine),
		},
	}
}

// blockTraits allows for contents that hold a marker, which a second run would take for the block's edge.
func blockTraits(args *value.Dict) trait.Set {
	given := arguments{args}
	start, end := given.blockMarkers()
	content := given.text("content")
	if given.has("source") || strings.Contains(content, start) || strings.Contains(content, end) {
		return trait.Gentle
	}
	return trait.FileEdit
}

func (a arguments) blockMarkers() (start, end string) {
	return a.textOr("marker_start", "#-- start managed zone --"), a.textOr("marker_end", "#-- end managed zone --")
}

// appendTraits allows for ignore_whitespace: False, which makes the text a pattern that may not match itself.
func appendTraits(args *value.Dict) trait.Set {
	if (arguments{args}).unlessOff("ignore_whitespace") {
		return trait.FileEdit
	}
	return trait.Gentle
}

func (t *task) require(args ...string) error {
	for _, arg := range args {
		if !t.has(arg) {
			return fmt.Errorf("Missing parameter %s", arg)
		}
	}
	return nil
}

func (t *task) readText() (string, error) {
	if !files.Exists(t.name) {
		return "", fmt.Errorf("%s: file not found", t.name)
	}
	return files.Read(t.name, files.ReadLimit)
}

// saveText writes an edit, after a copy whose name ends in "backup", or else in usualBackup.
func (t *task) saveText(before, after, usualBackup string) error {
	if before == after {
		return nil
	}
	suffix := pick(t.args.Has("backup"), pick(t.flag("backup"), t.text("backup"), ""), usualBackup)
	if info, err := files.Stat(t.name); err == nil && suffix != "" {
		if err := t.copyFile(t.name, files.RealPath(t.name)+suffix, info); err != nil {
			return err
		}
	}
	if err := t.disk.WriteSettings(t.ctx, t.name, after); err != nil {
		return err
	}
	t.changes.Set("diff", pick[value.Value](t.unlessOff("show_changes"), unifiedDiff(before, after), true))
	return nil
}

func (t *task) finishEdit(before, after, usualBackup, underTest string) error {
	if before == after && t.changes.Len() == 0 {
		return t.done("No changes needed to be made")
	}
	if err := t.saveText(before, after, usualBackup); err != nil {
		return err
	}
	return t.changed(underTest, "Changes were made")
}

func terminated(text string) string {
	return text + pick(text == "" || strings.HasSuffix(text, "\n"), "", "\n")
}

func replaceText(t *task) error {
	if t.flag("ignore_if_missing") && !files.Exists(t.name) {
		return t.done("No changes needed to be made")
	}
	before, err := t.readText()
	flags, flagsErr := t.patternFlags()
	count, countErr := t.number("count", 0)
	if err = cmp.Or(t.require("pattern", "repl"), err, flagsErr, countErr); err != nil {
		return err
	}
	appending, prepending := t.flag("append_if_not_found"), t.flag("prepend_if_not_found")
	if appending && prepending {
		return errors.New("Only one of append and prepend_if_not_found is permitted")
	}
	if strings.Contains(before, "\x00") {
		return fmt.Errorf("Cannot perform string replacements on a binary file: %s", t.name)
	}
	pattern, err := pyre.Compile(t.text("pattern"), flags|pyre.Bytes)
	if err != nil {
		return err
	}
	after, matches, err := pattern.Sub(pick(t.flag("backslash_literal"), strings.ReplaceAll(t.text("repl"), `\`, `\\`), t.text("repl")), before, count)
	if err != nil {
		return err
	}
	if matches == 0 && (appending || prepending) {
		line := t.textOr("not_found_content", t.text("repl"))
		found, err := search("^"+pyre.Escape(line)+`($|(?=\r\n))`, flags|pyre.Bytes, before)
		if err != nil {
			return err
		}
		if !found {
			after = pick(appending, terminated(before)+line+"\n", line+"\n"+before)
		}
	}
	return t.finishEdit(before, after, ".bak", "Changes would have been made")
}

// sentText returns the source that the controller sent.
func (t *task) sentText() (string, error) {
	if len(t.uploads) == 0 {
		return "", errors.New("only a salt:// source is supported here")
	}
	var text strings.Builder
	err := t.uploads[0].Copy(&text)
	return text.String(), err
}

func replaceBlock(t *task) error {
	before, err := t.readText()
	content := t.text("content")
	if err == nil && t.has("source") {
		var sent string
		sent, err = t.sentText()
		content += sent
	}
	if err != nil {
		return err
	}
	start, end := t.blockMarkers()
	lines, newline := slices.Collect(strings.Lines(before)), "\n"
	if len(lines) > 0 && strings.HasSuffix(lines[0], "\r\n") {
		newline = "\r\n"
	}
	if t.flag("append_newline") || !t.has("append_newline") && !strings.HasSuffix(content, "\n") {
		content += "\n"
	}
	content = strings.NewReplacer("\r\n", newline, "\n", newline).Replace(content)
	var after strings.Builder
	inside, found := false, false
	for _, line := range lines {
		if at := strings.Index(line, end); strings.Contains(line, start) {
			inside = true
			after.WriteString(line)
		} else if !inside {
			after.WriteString(line)
		} else if at >= 0 {
			inside, found = false, true
			after.WriteString(content + strings.TrimRight(line[at:], "\r\n") + newline)
		}
	}
	if inside {
		return errors.New("Unterminated marked block. End of file reached before marker_end.")
	}
	edited := after.String()
	if !found {
		if edited, err = t.placeBlock(lines, start+newline+content+end+newline); err != nil {
			return err
		}
	}
	return t.finishEdit(before, edited, ".bak", "Changes would be made")
}

func (t *task) placeBlock(lines []string, block string) (string, error) {
	if t.flag("prepend_if_not_found") {
		return block + strings.Join(lines, ""), nil
	}
	if t.flag("append_if_not_found") {
		return terminated(strings.Join(lines, "")) + block, nil
	}
	if anchor := cmp.Or(t.text("insert_before_match"), t.text("insert_after_match")); anchor != "" {
		for i, line := range lines {
			if found, err := search(anchor, 0, line); found || err != nil {
				i += pick(t.flag("insert_after_match"), 1, 0)
				return terminated(strings.Join(lines[:i], "")) + block + strings.Join(lines[i:], ""), err
			}
		}
	}
	return "", errors.New("Cannot edit marked block. Markers were not found in file.")
}

// looseSpacing returns a pattern for text with any space between its words.
func looseSpacing(text string) string {
	pattern := ""
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		for i, word := range words {
			words[i] = pyre.Escape(word)
		}
		pattern += `\s*` + strings.Join(words, `\s*`) + `\s*`
	}
	return "^" + pattern + "$"
}

func (t *task) addText(atEnd bool) (err error) {
	chunks, before := t.texts("text"), ""
	if t.has("source") {
		chunks = make([]string, 1)
		chunks[0], err = t.sentText()
	} else if !t.has("text") {
		err = errors.New("No text found to append. Nothing appended")
	}
	existed := files.Exists(t.name)
	if err == nil && existed {
		before, err = t.readText()
	}
	if err != nil {
		return err
	}
	var added []string
	for _, chunk := range chunks {
		found, err := search(pick(t.unlessOff("ignore_whitespace"), looseSpacing(chunk), chunk), pyre.Multiline, before)
		if err != nil {
			return err
		}
		if !found {
			for line := range strings.Lines(chunk) {
				added = append(added, strings.TrimRight(line, "\r\n")+"\n")
			}
		}
	}
	if !existed && t.test { // Salt predicts only the creation
		return touch(t)
	}
	if !existed {
		if err := touch(newTask(t.host, value.DictOf("name", t.name, "makedirs", t.flag("makedirs")))); err != nil {
			return err
		}
	}
	if added == nil {
		return t.done("File %s is in correct state", t.name)
	}
	after := pick(atEnd, terminated(before)+strings.Join(added, ""), strings.Join(added, "")+before)
	if err := t.saveText(before, after, ""); err != nil {
		return err
	}
	if atEnd { // Salt joins these lines with newlines, though the headings have their own
		diff := strings.TrimSuffix(unifiedDiff(terminated(before), after), "\n")
		t.changes.Set("diff", regexp.MustCompile(`(?m)^(--- |\+\+\+ |@@ .* @@)$`).ReplaceAllString(diff, "$1\n"))
	}
	if t.test {
		return t.pending("File %s is set to be updated", t.name)
	}
	return t.done("%s %d lines", pick(atEnd, "Appended", "Prepended"), len(added))
}

func (t *task) toggleComment(comment bool) error {
	before, err := t.readText()
	if err = cmp.Or(t.require("regex"), err); err != nil {
		return err
	}
	mark, bare := t.textOr("char", "#"), strings.TrimLeft(t.text("regex"), "^")
	wanted, settled := t.text("regex"), pyre.Escape(mark)+".*"+strings.TrimSuffix(bare, "$")
	if !comment {
		wanted, settled = "^"+pyre.Escape(mark)+`\s*`+bare, `^[ \t]*`+bare
	}
	pattern, err := pyre.Compile(wanted, 0)
	if err != nil {
		return err
	}
	var after strings.Builder
	for line := range strings.Lines(before) {
		switch match, err := pattern.Match(line); {
		case err != nil:
			return err
		case match != nil && !comment:
			line = strings.TrimLeft(line, mark)
		case match != nil && !strings.HasPrefix(strings.TrimSpace(line), mark):
			line = mark + line
		}
		after.WriteString(line)
	}
	word := pick(comment, "commented", "uncommented")
	switch found, err := search(settled, pyre.Multiline, before); {
	case err != nil:
		return err
	case after.String() != before:
		if err := t.saveText(before, after.String(), ".bak"); err != nil {
			return err
		}
		if t.test {
			t.changes = value.DictOf(t.name, "updated")
			return t.pending("File %s is set to be updated", t.name)
		}
		return t.done("%s lines successfully", strings.ToUpper(word[:1])+word[1:])
	case found:
		return t.done("Pattern already %s", word)
	case t.flag("ignore_missing"):
		return t.done("Pattern not found and ignore_missing set to True")
	}
	return fmt.Errorf("%s: Pattern not found", pick(comment, strings.TrimSuffix(bare, "$"), t.text("regex")))
}
