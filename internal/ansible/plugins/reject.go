package plugins

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

const defaultRejectList = "/etc/ansible/plugin_filters.yml"

// rejectList holds the modules that a controller's administrator has ruled out.
type rejectList struct {
	file  string
	names []string
}

// ReadRejectList reads the file that plugin_filters_cfg names. As in Ansible, one that is not sound rejects nothing.
func (c *Catalog) ReadRejectList(warn func(string)) error {
	file := cmp.Or(c.Config.String("PLUGIN_FILTERS_CFG"), defaultRejectList)
	skip := func(why string) error {
		warn(fmt.Sprintf("The plugin filter file, %s %s. Skipping.", file, why))
		return nil
	}
	if !datafile.IsFile(file) && file == defaultRejectList {
		return nil
	} else if !datafile.IsFile(file) {
		return skip("does not exist")
	}
	root, err := c.Files.LoadFresh(file)
	switch {
	case err != nil:
		return skip("was not parsable: " + err.Error())
	case strings.TrimSpace(textOf(root, "filter_version")) != "1.0":
		return skip("does not have filter_version 1.0")
	case !root.Get("module_rejectlist").IsList():
		return skip("has no list called module_rejectlist")
	}
	c.rejected.file = file
	for _, item := range root.Get("module_rejectlist").Items {
		c.rejected.names = append(c.rejected.names, value.Str(item.Value))
	}
	if slices.Contains(c.rejected.names, "stat") {
		return fmt.Errorf("The stat module was specified in the module reject list file, %s, but Ansible will not function without the stat module.  "+
			"Please remove stat from the reject list.", file)
	}
	return nil
}

// CheckRejected returns an error for a module that is on the reject list.
func (c *Catalog) CheckRejected(name string) error {
	if !slices.Contains(c.rejected.names, name) && !slices.Contains(c.rejected.names, module.ShortName(name)) {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "couldn't resolve module/action '%s'", name).WithHint("%s rejects it", c.rejected.file)
}
