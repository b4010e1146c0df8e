package minion

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

// wantHeld is hold with a whole result for each package among the changes.
func (t *task) wantHeld(s software, hold bool) error {
	var comments []string
	for _, w := range t.wishes() {
		one := newTask(t.host, t.args)
		if err := one.hold(s, []wish{w}, hold); err != nil {
			return err
		}
		switch {
		case one.changes.Len() == 0:
		case t.test:
			t.result, comments = nil, append(comments, "The following package would be "+pick(hold, "held: ", "unheld: ")+w.name)
		default:
			t.changes.Set(w.name, value.DictOf("name", w.name, "changes", one.changes.Get(w.name), "result", true, "comment", one.comment))
			comments = append(comments, strings.TrimSuffix(one.comment, pick(hold, ".", "")))
		}
	}
	t.comment = cmp.Or(strings.Join(comments, "\n"), "No changes made")
	return nil
}

func (t *task) hold(s software, wishes []wish, hold bool) error {
	apt, err := s.apt()
	if err != nil {
		return err
	}
	selection := pick(hold, "hold", "install")
	var comments []string
	for _, w := range wishes {
		before, err := apt.Selection(t.ctx, w.name)
		if _, missing := errors.AsType[*packages.UnknownError](err); missing && (t.test || !hold) {
			err = nil // an earlier state may install it
		}
		if err != nil {
			return err
		}
		if (before == "hold") == hold {
			comments = append(comments, fmt.Sprintf("Package %s is already set %sto be held.", w.name, pick(hold, "", "not ")))
			continue
		}
		if _, err := apt.Select(t.ctx, w.name, selection); err != nil && !t.test {
			return err
		}
		t.changes.Set(w.name, value.DictOf("old", before, "new", selection))
		status := pick(t.test, pick(hold, "set to be", "set not to be"), pick(hold, "now being", "no longer being"))
		comments = append(comments, fmt.Sprintf("Package %s is %s held.", w.name, status))
	}
	if t.changes.Len() == 0 {
		return t.done("%s", strings.Join(comments, "\n"))
	}
	return t.changed("%s", "%s", strings.Join(comments, "\n"))
}
