package minion

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// setting is one key that file.keyvalue looks for.
type setting struct {
	key    string
	wanted value.Value
	// left is how many more lines may have the key. If it is negative, any number may.
	left int
}

func (t *task) wantedSettings() (all []*setting, _ error) {
	pairs, isDict := t.args.Get("key_values").(*value.Dict)
	switch isSingle := t.has("key") && t.has("value"); {
	case isSingle && isDict:
		return nil, errors.New("file.keyvalue can not combine key_values with key and value")
	case isSingle:
		pairs = value.DictOf(t.text("key"), t.args.Get("value"))
	case pairs.Len() == 0:
		return nil, errors.New("file.keyvalue key and value not supplied and key_values " +
			pick(t.flag("key_values"), "is not a dictionary", "is empty"))
	}
	count, err := t.number("count", 1)
	for key, wanted := range pairs.All() {
		all = append(all, &setting{value.Str(key), wanted, count})
	}
	return all, err
}

// keyEdit is a file while file.keyvalue works on it.
type keyEdit struct {
	*task
	separator   string
	lines, diff []string
	changed     int
}

func (e *keyEdit) same(a, b, unlessArg string) bool {
	return a == b || e.flag(unlessArg) && strings.EqualFold(a, b)
}

// settle returns what a line becomes, which is "" for one that repeats a key too often.
func (e *keyEdit) settle(line string, s *setting) string {
	bare := strings.TrimLeft(line, e.textOr("uncomment", " \t\n\v\f\r"))
	key, found, isPair := strings.Cut(bare, e.separator)
	if !isPair || !e.same(key, s.key, "key_ignore_case") {
		return line
	}
	isRight := e.same(strings.TrimSpace(found), strings.TrimSpace(value.Str(s.wanted)), "value_ignore_case")
	mustChange := !isRight || s.left == 0
	if isCommented := bare != line; isCommented {
		mustChange = s.left > 0
	}
	isSurplus := s.left == 0
	if s.left > 0 {
		s.left--
	}
	if !mustChange {
		return line
	}
	e.changed++
	e.diff = append(e.diff, "- "+line)
	if isSurplus {
		return ""
	}
	line = key + e.separator + value.Str(s.wanted) + "\n"
	if _, isText := value.AsString(s.wanted); isText {
		e.diff = append(e.diff, "+ "+line)
	} else {
		e.diff = append(e.diff, fmt.Sprintf("+ %s (from %s type)\n", strings.TrimSpace(line), value.TypeName(s.wanted)))
	}
	return line
}

// addMissing adds the keys that were not found often enough, if the state says where.
func (e *keyEdit) addMissing(settings []*setting) {
	var added, shown []string
	for _, s := range settings {
		if line := s.key + e.separator + value.Str(s.wanted) + "\n"; s.left > 0 {
			added, shown = append(added, line), append(shown, "+ "+line)
		}
	}
	switch {
	case added == nil:
		return
	case e.flag("append_if_not_found"):
		// Salt joins the first new line to a last one that has no newline.
		e.lines = append([]string{terminated(strings.Join(e.lines, ""))}, added...)
		e.diff = slices.Concat(e.diff, []string{"- <EOF>\n"}, shown, []string{"+ <EOF>\n"})
	case e.flag("prepend_if_not_found"):
		slices.Reverse(added)
		slices.Reverse(shown)
		e.lines, e.diff = slices.Concat(added, e.lines), slices.Concat([]string{"  <SOF>\n"}, shown, e.diff)
	default:
		return
	}
	e.changed += len(added)
}

func setKeys(t *task) error {
	settings, err := t.wantedSettings()
	if err != nil {
		return err
	}
	if !isFile(t.name) {
		t.result, t.comment = t.flag("ignore_if_missing"), "unable to open "+t.name
		return nil
	}
	before, err := files.Read(t.name, files.ReadLimit)
	if err != nil {
		return err
	}
	e := &keyEdit{task: t, separator: t.textOr("separator", "=")}
	for line := range strings.Lines(strings.ReplaceAll(before, "\r\n", "\n")) {
		for _, s := range settings {
			line = e.settle(line, s)
		}
		e.lines = append(e.lines, line)
	}
	if e.addMissing(settings); e.changed == 0 {
		return nil
	}
	if err := t.disk.WriteSettings(t.ctx, t.name, strings.Join(e.lines, "")); err != nil {
		return err
	}
	forecast := ""
	if t.unlessOff("show_changes") {
		t.changes.Set("diff", strings.Join(e.diff, ""))
		forecast = "\nPredicted diff:\n\r\t\t" + strings.Join(e.diff, "\r\t\t")
	}
	if t.test {
		return t.pending("File %s is set to be changed (%d lines)%s", t.name, e.changed, forecast)
	}
	return t.done("Changed %d lines", e.changed)
}
