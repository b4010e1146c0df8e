package minion

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/crontab"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	cronHeading = "# Lines below here are managed by Salt, do not edit"
	cronMarker  = "SALT_CRON_IDENTIFIER:"
	cronOff     = "#DISABLED#"
	cronFields  = "minute hour daymonth month dayweek"
)

func cronStates() map[string]*State {
	const takes = "user minute hour daymonth month dayweek comment commented identifier special"
	return map[string]*State{
		"cron.present": {
			Takes: takes, Traits: trait.FileEdit,
			limit: refuseRandomRange, apply: func(t *task) error { return t.wantJob(true) },
		},
		"cron.env_present": {Takes: "value user", Traits: trait.FileEdit, apply: func(t *task) error { return t.wantVariable(true) }},
		"cron.env_absent":  {Takes: "user", Traits: trait.FileEdit, apply: func(t *task) error { return t.wantVariable(false) }},
		"cron.absent":      {Takes: takes, Traits: trait.FileEdit, apply: func(t *task) error { return t.wantJob(false) }},
	}
}

// refuseRandomRange refuses a time such as "5:10", for which Salt picks a new number in every run.
func refuseRandomRange(args *value.Dict) error {
	for arg := range strings.FieldsSeq(cronFields) {
		if strings.Contains(arguments{args}.text(arg), ":") {
			return fmt.Errorf("a range to pick '%s' from is not supported in cron.present; 'random' is", arg)
		}
	}
	return nil
}

// randomTime returns the number that a job has in a field, or picks one if it has "*" or is new.
func randomTime(field int, job []string) string {
	if len(job) > 0 {
		words := strings.Fields(strings.TrimPrefix(job[len(job)-1], cronOff))
		if len(words) > field && !strings.HasPrefix(words[0], "@") && words[field] != "*" {
			return words[field]
		}
	}
	limits := [...]struct{ first, count int }{{0, 60}, {0, 24}, {1, 28}, {1, 12}, {0, 7}}[field]
	return strconv.Itoa(limits.first + rand.IntN(limits.count))
}

// findJob returns the span of a job with its comments. A job is known by its identifier, or if it has none, by its command.
func findJob(lines []string, id, command string) (from, to int, found bool) {
	heading := slices.Index(lines, cronHeading)
	from = heading + 1
	for i := from; heading >= 0 && i < len(lines); i++ {
		if strings.HasPrefix(lines[i], "#") && !strings.HasPrefix(lines[i], cronOff) {
			continue
		}
		_, own, named := strings.Cut(strings.Join(lines[from:i], "\n"), cronMarker)
		words := strings.Fields(strings.TrimPrefix(lines[i], cronOff))
		fields := pick(len(words) > 0 && strings.HasPrefix(words[0], "@"), 1, 5)
		if named && own == id || !named && len(words) > fields && slices.Equal(words[fields:], strings.Fields(command)) {
			return from, i + 1, true
		}
		from = i + 1
	}
	return 0, 0, false
}

// jobLines returns the wanted job with its comment. present are the lines that it has now.
func (t *task) jobLines(id string, present []string) ([]string, error) {
	schedule := t.text("special")
	if schedule == "" {
		var fields []string
		for i, arg := range strings.Fields(cronFields) {
			field := strings.ToLower(t.textOr(arg, "*"))
			if field == "random" {
				field = randomTime(i, present)
			}
			fields = append(fields, field)
		}
		schedule = strings.Join(fields, " ")
	}
	if strings.Contains(id+t.name, "\n") {
		return nil, errors.New("a command of several lines is not supported")
	}
	comment := "# " + strings.TrimSpace(strings.ReplaceAll(t.text("comment"), "\n", "\n# ")+" "+cronMarker+id)
	return append(strings.Split(comment, "\n"), pick(t.flag("commented"), cronOff, "")+schedule+" "+t.name), nil
}

// withJob adds a job below the heading. As in Salt, the jobs with a special time come last.
func withJob(lines, job []string, isSpecial bool) []string {
	if !slices.Contains(lines, cronHeading) {
		lines = append(lines, cronHeading)
	}
	at := len(lines)
	for i := len(lines) - 1; !isSpecial && lines[i] != cronHeading; i-- {
		isComment := strings.HasPrefix(lines[i], "#") && !strings.HasPrefix(lines[i], cronOff)
		if !isComment && !strings.HasPrefix(strings.TrimPrefix(lines[i], cronOff), "@") {
			break
		}
		at = i
	}
	return slices.Insert(lines, at, job...)
}

func (t *task) wantJob(present bool) error {
	t.name = strings.TrimSpace(t.name)
	id, store := pick(t.flag("identifier"), t.text("identifier"), t.name), crontab.Store{Disk: t.disk, User: t.textOr("user", "root")}
	if t.test && present && !tool.Exists(t.env, "crontab") { // an earlier state may install it
		return t.pending("Cron %s is set to be added", t.name)
	}
	text, err := store.Read(t.ctx)
	if err != nil {
		return err
	}
	table := crontab.Parse(text, cronMarker)
	from, to, found := findJob(table.Lines, id, t.name)
	var wanted []string
	if present {
		if wanted, err = t.jobLines(id, table.Lines[from:to]); err != nil {
			return err
		}
	}
	switch {
	case slices.Equal(table.Lines[from:to], wanted):
		return t.done("Cron %s %s", t.name, pick(present, "already present", pick(t.test, "is absent", "already absent")))
	case found:
		table.Lines = slices.Replace(table.Lines, from, to, wanted...)
	default:
		table.Lines = withJob(table.Lines, wanted, t.flag("special"))
	}
	if err := store.Write(t.ctx, table.String()); err != nil {
		return fmt.Errorf("Cron %s for user %s failed to commit with error \n%w", t.name, store.User, err)
	}
	if t.test {
		return t.pending("Cron %s is set to be %s", t.name, pick(present, pick(found, "updated", "added"), "removed"))
	}
	if t.changes.Set(store.User, t.name); present && found {
		return t.done("Cron %s updated", t.name)
	}
	return t.done("Cron %s %s %s's crontab", t.name, pick(present, "added to", "removed from"), store.User)
}
