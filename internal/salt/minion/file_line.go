package minion

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// lineEdit is a call of file.line. Its lines have no line ends, and as in Salt a last line end is
// followed by an empty line.
type lineEdit struct {
	*task
	lines   []string
	content string
}

// editLine works out the edit first, so that a mistake in it leaves the file and its permissions alone.
func editLine(t *task) (err error) {
	before := ""
	if files.Exists(t.name) || !t.flag("create") {
		if before, err = t.readText(); err != nil {
			return err
		}
	}
	after, err := t.withLineEdited(before)
	if err != nil {
		return err
	}
	file := value.DictOf("name", t.name, "user", t.args.Get("user"), "group", t.args.Get("group"), "mode", t.args.Get("file_mode"))
	if err := manageFile(newTask(t.host, file)); err != nil {
		return err
	}
	return t.finishEdit(before, after, "", "Changes would be made")
}

func (t *task) withLineEdited(before string) (after string, err error) {
	if err := t.require("mode"); err != nil {
		return "", err
	}
	newline := pick(before != "" && strings.Count(before, "\r\n") == max(1, strings.Count(before, "\n")), "\r\n", "\n")
	e := lineEdit{task: t, content: strings.TrimRight(t.text("content"), "\r\n")}
	if before != "" {
		e.lines = strings.Split(before, newline)
	}
	old := slices.Clone(e.lines)
	switch mode := strings.ToLower(t.text("mode")); {
	case mode != "delete" && !t.has("content"):
		err = errors.New("Content can only be empty if mode is delete")
	case mode == "delete" || mode == "replace":
		err = e.replace(mode == "delete")
	case mode == "insert" || mode == "ensure":
		err = e.insert(mode == "ensure")
	default:
		err = fmt.Errorf(`Unknown mode: "%s"`, mode)
	}
	if err != nil || slices.Equal(old, e.lines) {
		return before, err
	}
	return strings.Join(e.lines, newline), nil
}

// find returns the lines that match text as a pattern, or hold it.
func (e *lineEdit) find(text string) (found []int, _ error) {
	if text == "" {
		return nil, nil
	}
	pattern, err := pyre.Compile(text, pyre.DotAll)
	for i := 0; err == nil && i < len(e.lines); i++ {
		var match *pyre.Match
		if match, err = pattern.Search(e.lines[i]); match != nil || strings.Contains(e.lines[i], text) {
			found = append(found, i)
		}
	}
	return found, err
}

// like returns the content, indented as a line is.
func (e *lineEdit) like(line int) string {
	if !e.unlessOff("indent") || line < 0 {
		return e.content
	}
	model := e.lines[line]
	return model[:len(model)-len(strings.TrimLeft(model, " \t"))] + strings.TrimLeft(e.content, " \t")
}

func (e *lineEdit) replace(remove bool) error {
	found, err := e.find(cmp.Or(e.text("match"), pick(e.has("before") || e.has("after"), "", e.content)))
	if err != nil || found == nil {
		return err
	}
	if first := e.lines[found[0]]; remove {
		if first == e.lines[len(e.lines)-1] {
			defer func() { e.lines = append(e.lines, "") }() // the line before keeps its end
		}
		e.lines = slices.DeleteFunc(e.lines, func(line string) bool { return line == first })
	} else {
		e.lines[found[0]] = e.like(found[0])
	}
	return nil
}

// anchor returns the one line that "before" or "after" names, or -1.
func (e *lineEdit) anchor(arg string) (int, error) {
	found, err := e.find(e.text(arg))
	if len(found) > 1 {
		err = fmt.Errorf(`Found more than expected occurrences in "%s" expression`, arg)
	}
	return append(found, -1)[0], err
}

func (e *lineEdit) insert(ensure bool) error {
	put := func(at int, line string) error {
		e.lines = slices.Insert(e.lines, at, line)
		return nil
	}
	if location := e.text("location"); location == "start" && !ensure {
		if e.lines == nil {
			e.lines = []string{""}
		}
		return put(0, e.content)
	} else if location == "end" && !ensure {
		return put(len(e.lines), e.like(len(e.lines)-1))
	}
	before, err := e.anchor("before")
	after, fault := e.anchor("after")
	holds := func(at int) bool { return at >= 0 && at < len(e.lines) && e.lines[at] == e.content }
	switch between := before >= 0 && after >= 0; {
	case err != nil || fault != nil:
		return cmp.Or(err, fault)
	case between && !ensure:
		return put(before, e.like(before))
	case between && slices.ContainsFunc(e.lines, func(line string) bool { return strings.Contains(line, e.content) }):
	case between && before-after == 1:
		return put(before, e.like(after))
	case between && before-after == 2:
		e.lines[after+1] = e.like(after)
	case between:
		return errors.New(`Found more than one line between boundaries "before" and "after".`)
	case after >= 0 && !holds(after+1):
		return put(after+1, e.like(after))
	case before >= 0 && !holds(before-1):
		return put(before, e.like(before-pick(ensure, 1, 0)))
	case before < 0 && after < 0:
		return errors.New("Neither before or after was found in file")
	}
	return nil
}
