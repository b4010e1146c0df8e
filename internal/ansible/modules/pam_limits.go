package modules

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

func pamLimitsModule() *module.Module {
	return define(module.Spec{
		Name: "pam_limits", Collection: generalCollection, Summary: "Set a resource limit for logins.", CheckMode: true,
		Traits: trait.FileEdit,
		Options: []module.Option{
			{Name: "domain", Required: true, Doc: "A user, `@group`, `*` or a range of numbers."},
			{Name: "limit_type", Required: true, Choices: []string{"soft", "hard", "-"}, Doc: "Which limit; `-` is both."},
			{
				Name: "limit_item", Required: true, Doc: "The resource.",
				Choices: strings.Fields("core data fsize memlock nofile rss stack cpu nproc as maxlogins maxsyslogins priority locks sigpending msgqueue nice rtprio chroot"),
			},
			{Name: "value", Required: true, Doc: "A number, or `unlimited`."},
			{Name: "use_max", Type: module.Bool, Default: false, Doc: "Keep a higher limit that is there."},
			{Name: "use_min", Type: module.Bool, Default: false, Doc: "Keep a lower limit that is there."},
			{Name: "dest", Default: "/etc/security/limits.conf", Doc: "The file."},
			{Name: "comment", Default: "", Doc: "A comment for the line, when it is written."},
			backupOption(),
		},
	}, runPAMLimits)
}

// limitSize makes limits comparable.
func limitSize(item, text string) (float64, error) {
	if item == "nice" || item == "priority" {
		if n, err := strconv.Atoi(text); err == nil && n >= -20 && n <= 19 {
			return float64(n), nil
		}
		return 0, fmt.Errorf("Value of '%s' for item '%s' is invalid. It must be a number from -20 to 19", text, item)
	}
	if text == "unlimited" || text == "infinity" || text == "-1" {
		return math.Inf(1), nil
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		err = fmt.Errorf("Value of '%s' for item '%s' is invalid. It must be a number from 0 up, or one of unlimited, infinity and -1", text, item)
	}
	return float64(n), err
}

func runPAMLimits(t *task) (*value.Dict, error) {
	if t.Bool("use_max") && t.Bool("use_min") {
		return nil, errors.New("Cannot use use_min and use_max at the same time.")
	}
	path := t.at(t.Str("dest"))
	if dir, _ := files.Split(path); !files.IsDir(dir) {
		return nil, fmt.Errorf("directory %s is not writable (check presence, access rights, use sudo)", dir)
	}
	defer files.LockEdits(t.ctx, path)()
	before, err := files.ReadSettings(path)
	if err != nil {
		return nil, err
	}
	after, line, err := t.withLimit(before)
	if err != nil {
		return nil, err
	}
	result := value.DictOf("changed", after != before, "msg", line, "diff", value.DictOf("before", before, "after", after))
	var backup string
	if t.Bool("backup") && files.Exists(path) {
		if backup, err = t.disk.Backup(t.ctx, path); err != nil {
			return nil, err
		}
	}
	if t.Bool("backup") && !t.Check {
		result.Set("backup_file", backup)
	}
	if after != before {
		err = t.disk.WriteSettings(t.ctx, path, after)
	}
	return result, err
}

// withLimit returns the new text, and the line that has the limit.
func (t *task) withLimit(text string) (after, own string, err error) {
	item, given := t.Str("limit_item"), t.Str("value")
	want, err := limitSize(item, given)
	if err != nil {
		return "", "", err
	}
	key := t.Str("domain") + "\t" + t.Str("limit_type") + "\t" + item
	spell := func(comment string) string {
		comment = eitherWord(t.Str("comment") != "", t.Str("comment"), strings.TrimRight(comment, "\r\n"))
		return key + "\t" + given + eitherWord(comment != "", "\t#"+comment, "") + "\n"
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		setting, comment, _ := strings.Cut(line, "#")
		if f := strings.Fields(setting); len(f) == 4 && strings.Join(f[:3], "\t") == key {
			have, err := limitSize(item, f[3])
			if err != nil {
				return "", "", fmt.Errorf("Invalid configuration found in '%s'. %w", t.Str("dest"), err)
			}
			if isKept := f[3] == given || (t.Bool("use_max") && have >= want) || (t.Bool("use_min") && have <= want); !isKept {
				line = spell(comment)
			}
			own = line
		}
		out.WriteString(line)
	}
	if own != "" {
		return out.String(), own, nil
	} else if text != "" {
		text = withNewline(text)
	}
	return text + spell(""), spell(""), nil
}
