package modules

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/crontab"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func cronModule() *module.Module {
	return define(module.Spec{
		Name: "cron", Summary: "Set or remove a job or a variable in a crontab.", CheckMode: true,
		Traits:            trait.FileEdit | trait.Batchable,
		MutuallyExclusive: [][]string{{"insertafter", "insertbefore"}},
		Options: []module.Option{
			{Name: "name", Required: true, Doc: "What the job is known by, or the variable's name."},
			{Name: "job", Aliases: []string{"value"}, Doc: "The command, or the variable's value."},
			{Name: "state", Default: "present", Choices: []string{"present", "absent"}, Doc: "Whether it should be there."},
			{Name: "user", Doc: "Whose crontab it is, or who runs the job of a `cron_file`."},
			{Name: "cron_file", Type: module.Path, Doc: "A file to use instead, by default in /etc/cron.d."},
			{Name: "minute", Default: "*", Doc: "The minutes."},
			{Name: "hour", Default: "*", Doc: "The hours."},
			{Name: "day", Aliases: []string{"dom"}, Default: "*", Doc: "The days of the month."},
			{Name: "month", Default: "*", Doc: "The months."},
			{Name: "weekday", Aliases: []string{"dow"}, Default: "*", Doc: "The days of the week."},
			{Name: "special_time", Choices: []string{"reboot", "yearly", "annually", "monthly", "weekly", "daily", "hourly"}, Doc: "A named schedule, in place of the five fields."},
			{Name: "disabled", Type: module.Bool, Default: false, Doc: "Write the job as a comment."},
			{Name: "env", Type: module.Bool, Default: false, Doc: "The task is about a variable."},
			{Name: "insertafter", Doc: "The variable that a new one follows."},
			{Name: "insertbefore", Doc: "The variable that a new one precedes."},
			{Name: "backup", Type: module.Bool, Default: false, Doc: "Keep the old table in a temporary file."},
		},
	}, runCron)
}

func (t *task) cronFields() []string {
	return []string{t.Str("minute"), t.Str("hour"), t.Str("day"), t.Str("month"), t.Str("weekday")}
}

func (t *task) checkCronOptions() error {
	present, isVariable := t.Str("state") == "present", t.Bool("env")
	switch {
	case t.Str("cron_file") == "/etc/crontab":
		return errors.New("Will not manage /etc/crontab via cron_file, see documentation.")
	case t.Has("special_time") && strings.Join(t.cronFields(), "") != "*****":
		return errors.New("You must specify time and date fields or special time.")
	case present && t.Str("cron_file") != "" && t.Str("user") == "":
		return errors.New("To use cron_file=... parameter you must specify user=... as well")
	case present && !t.Has("job"):
		return errors.New("You must specify 'job' to install a new cron job or variable")
	case present && !isVariable && t.Str("insertafter")+t.Str("insertbefore") != "":
		return errors.New("Insertafter and insertbefore parameters are valid only with env=yes")
	case isVariable && strings.Contains(t.Str("name"), " "):
		return errors.New("Invalid name for environment variable")
	case strings.ContainsAny(t.Str("name"), "\r\n"):
		return errors.New("name cannot have a line break, since the rest of it would become a job")
	}
	_, err := t.tool("crontab")
	return err
}

func runCron(t *task) (*value.Dict, error) {
	if err := t.checkCronOptions(); err != nil {
		return nil, err
	}
	store, title := crontab.Store{Disk: t.disk, User: t.Str("user")}, "crontab"
	if name := t.Str("cron_file"); name != "" {
		store.File = files.Join("/etc/cron.d", name)
		if title = store.File; !regexp.MustCompile(`^[\w-]+$`).MatchString(filepath.Base(name)) {
			t.Warn("cron may skip the file %q: its name should have only letters, digits, underscores and hyphens", filepath.Base(name))
		}
	} else if store.User != "" {
		title = `crontab for user "` + store.User + `"`
	}
	defer files.LockEdits(t.ctx, cmp.Or(store.File, "/etc/crontab"))()
	before, err := store.Read(t.ctx)
	if err != nil {
		return nil, err
	}
	table := crontab.Parse(before, "#Ansible: ")
	original := slices.Clone(table.Lines)
	if err := t.editCrontab(table); err != nil {
		return nil, err
	}
	edited, after := !slices.Equal(original, table.Lines), table.String()
	// cron skips a last line that has no end.
	result := value.DictOf("changed", edited || (before != "" && !strings.HasSuffix(before, "\n")))
	if store.File != "" {
		result.Set("cron_file", t.Str("cron_file"))
	}
	if t.Bool("backup") && result.Get("changed") == true {
		if err := t.backUpCrontab(before, result); err != nil {
			return nil, err
		}
	}
	if edited && store.File != "" && !t.Bool("env") && strings.TrimSpace(after) == "" {
		result.Update(value.DictOf("state", "absent", "diff", &value.Dict{}))
		t.showEdit(result, title, before, "")
		return result, t.disk.Remove(t.ctx, store.File)
	}
	if result.Update(value.DictOf("jobs", table.Jobs(), "envs", table.Variables())); result.Get("changed") == false {
		return result, nil
	}
	if err := store.Write(t.ctx, after); err != nil {
		return nil, reworded(err, func(r *tool.Error) string { return r.Stderr })
	}
	t.showEdit(result, title, before, after)
	return result, nil
}

func (t *task) backUpCrontab(text string, result *value.Dict) error {
	path := files.Join(t.env.TempDir(), "crontab"+strings.ToLower(rand.Text()[:8]))
	if !t.Check {
		result.Set("backup_file", path)
	}
	return t.disk.CreatePrivate(t.ctx, path, text)
}

func (t *task) editCrontab(table *crontab.Table) error {
	name, present := t.Str("name"), t.Str("state") == "present"
	switch {
	case t.Bool("env") && present:
		at := 0
		if other := cmp.Or(t.Str("insertafter"), t.Str("insertbefore")); other != "" && table.IndexOfVariable(name) < 0 {
			if at = table.IndexOfVariable(other); at < 0 {
				return fmt.Errorf("Variable named '%s' not found.", other)
			} else if t.Str("insertafter") != "" {
				at++
			}
		}
		table.SetVariable(name, `"`+t.Str("job")+`"`, at)
	case t.Bool("env"):
		table.RemoveVariable(name)
	case present:
		fields, job := t.cronFields(), strings.Trim(t.Str("job"), "\r\n")
		if t.Has("special_time") {
			fields = []string{"@" + t.Str("special_time")}
		}
		if t.Str("cron_file") != "" {
			fields = append(fields, t.Str("user"))
		}
		if strings.ContainsAny(job, "\r\n") {
			t.Warn("Job should not contain line breaks")
		}
		table.SetJob(name, eitherWord(t.Bool("disabled"), "#", "")+strings.Join(append(fields, job), " "))
	default:
		table.RemoveJob(name)
	}
	return nil
}
