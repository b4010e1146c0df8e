package modules

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

func getentModule() *module.Module {
	return define(module.Spec{
		Name: "getent", Summary: "Read a system database, such as passwd, into the fact `getent_DATABASE`.", CheckMode: true,
		Traits: trait.Probe,
		Options: []module.Option{
			{Name: "database", Required: true, Doc: "The database, as the host's getent names it."},
			{Name: "key", Doc: "The entry to look up; by default, all."},
			{Name: "service", Doc: "The one name service to ask, such as `files`."},
			{Name: "split", Doc: "What separates the fields; by default a colon for users and groups, otherwise spaces."},
			{Name: "fail_key", Type: module.Bool, Default: true, Doc: "Fail if `key` is not found."},
		},
	}, runGetent)
}

func runGetent(t *task) (*value.Dict, error) {
	tool, err := t.tool("getent")
	if err != nil {
		return nil, err
	}
	database, separator := t.Str("database"), t.Str("split")
	if t.Has("split") && separator == "" {
		return nil, errors.New("Invalid split value. The value must be a non-empty string")
	}
	argv := []string{tool, database}
	if t.Has("key") {
		argv = append(argv, t.Str("key"))
	}
	if t.Has("service") {
		argv = append(argv, "-s", t.Str("service"))
	}
	if separator == "" && slices.Contains([]string{"passwd", "shadow", "group", "gshadow"}, database) {
		separator = ":"
	}
	ran, err := t.env.Run(t.ctx, argv...)
	if err != nil {
		return nil, err
	}
	const notFound = "One or more supplied key could not be found in the database."
	entries := getentEntries(ran.Stdout, separator)
	result := value.DictOf("ansible_facts", value.DictOf("getent_"+database, entries))
	switch {
	case ran.Code == 2 && !t.Bool("fail_key"):
		entries.Set(t.Str("key"), nil)
		result.Set("msg", notFound)
	case ran.Code != 0:
		reasons := map[int]string{1: "Missing arguments, or database unknown.", 2: notFound, 3: "Enumeration not supported on this database."}
		return nil, errors.New(cmp.Or(reasons[ran.Code], "Unexpected failure!"))
	}
	return result, nil
}

// getentEntries maps each first field to the others, or to a list of those if it comes again.
func getentEntries(report, separator string) *value.Dict {
	entries, rows := &value.Dict{}, map[string][]value.Value{}
	for line := range strings.Lines(report) {
		fields := strings.Fields(line)
		if separator != "" {
			fields = strings.Split(strings.TrimSuffix(line, "\n"), separator)
		}
		if len(fields) == 0 {
			continue
		}
		name := fields[0]
		if rows[name] = append(rows[name], value.StringList(fields[1:])); len(rows[name]) == 1 {
			entries.Set(name, rows[name][0])
		} else {
			entries.Set(name, rows[name])
		}
	}
	return entries
}
