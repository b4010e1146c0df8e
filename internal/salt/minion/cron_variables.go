package minion

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/crontab"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// wantVariable keeps a variable below Salt's heading and before its jobs, so that all of them see it.
func (t *task) wantVariable(present bool) error {
	t.name = strings.TrimSpace(t.name)
	line := t.name + "=" + pick(t.text("value") == "", `""`, t.text("value"))
	if strings.ContainsAny(line, "\r\n") {
		return errors.New("a variable of several lines is not supported")
	}
	if t.test && present && !tool.Exists(t.env, "crontab") { // an earlier state may install it
		return t.pending("Cron env %s is set to be added", t.name)
	}
	store := crontab.Store{Disk: t.disk, User: t.textOr("user", "root")}
	text, err := store.Read(t.ctx)
	if err != nil {
		return err
	}
	table := crontab.Parse(text, cronMarker)
	if !slices.Contains(table.Lines, cronHeading) {
		table.Lines = append(table.Lines, cronHeading)
	}
	start := slices.Index(table.Lines, cronHeading) + 1
	managed := slices.Clone(table.Lines[start:])
	isOwn := func(line string) bool { return strings.HasPrefix(line, t.name+"=") }
	found := slices.ContainsFunc(managed, isOwn)
	if present && slices.Contains(managed, line) {
		return t.done("Cron env %s already present", t.name)
	} else if !present && !found {
		return t.done("Cron env %s %s", t.name, pick(t.test, "is absent", "already absent"))
	}
	if managed = slices.DeleteFunc(managed, isOwn); present {
		isVariable, end := regexp.MustCompile(`^[^\s#@=]+=`), 0
		for end < len(managed) && isVariable.MatchString(managed[end]) {
			end++
		}
		managed = slices.Insert(managed, end, line)
	}
	table.Lines = append(table.Lines[:start], managed...)
	if err := store.Write(t.ctx, table.String()); err != nil {
		return fmt.Errorf("Cron env %s for user %s failed to commit with error \n%w", t.name, store.User, err)
	}
	switch t.made(store.User, t.name); {
	case t.test:
		return t.pending("Cron env %s is set to be %s", t.name, pick(present, pick(found, "updated", "added"), "removed"))
	case present && found:
		return t.done("Cron env %s updated", t.name)
	}
	return t.done("Cron env %s %s %s's crontab", t.name, pick(present, "added to", "removed from"), store.User)
}
