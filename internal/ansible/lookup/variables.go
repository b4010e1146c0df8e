package lookup

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func (c *call) requireText() error {
	for _, term := range c.terms {
		if _, isText := value.AsString(term); !isText {
			return fmt.Errorf(`Invalid setting identifier, "%s" is not a string, it is a <class '%s'>`, value.Str(term), value.TypeName(term))
		}
	}
	return nil
}

func variables(c *call) ([]value.Value, error) {
	for _, term := range c.terms {
		if _, isText := value.AsString(term); !isText && c.Engine().Modern {
			return nil, fmt.Errorf("Variable name must be 'str' not '%s'.", value.TypeName(term))
		}
	}
	if err := c.requireText(); err != nil {
		return nil, err
	}
	return c.each(func(name string) (value.Value, error) {
		v, found, err := c.variable(name)
		if !found && err == nil {
			err = value.Errorf(value.UndefinedError, c.worded("No variable found with this name: %s", "No variable named '%s' was found."), name)
		}
		if fallback := c.options.Get("default"); jinja.IsUndefined(err) && fallback != nil && (!found || !c.Engine().Modern) {
			return fallback, nil
		}
		return v, err
	})
}

// variable reads a variable. Under the modern rules an undefined member spoils only what goes on to use it.
func (c *call) variable(name string) (value.Value, bool, error) {
	if !c.Engine().Modern {
		return c.Var(name)
	}
	v, found, err := c.Lookup(name)
	if err == nil {
		err = value.Defined(v)
	}
	return v, found, err
}

func variableNames(c *call) ([]value.Value, error) {
	if err := c.requireText(); err != nil {
		return nil, err
	}
	return c.gather(func(pattern string) (names []value.Value, err error) {
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return nil, fmt.Errorf(`Unable to use "%s" as a search parameter: %w`, pattern, err)
		}
		for _, name := range c.Names() {
			if match, err := re.Search(name); err != nil {
				return nil, err
			} else if match != nil {
				names = append(names, name)
			}
		}
		return names, nil
	})
}

func inventoryHostnames(c *call) ([]value.Value, error) {
	groups, _, err := c.Var("groups")
	if err != nil {
		return nil, err
	}
	inv := inventory.New()
	listed, _ := groups.(*value.Dict)
	for name, members := range listed.All() {
		group := inv.AddGroup(value.Str(name))
		for _, member := range listOf(members) {
			host, _ := inv.AddHost(value.Str(member))
			group.AddHost(host)
		}
	}
	var terms []string
	for _, term := range flatten(c.terms, -1) {
		terms = append(terms, inventory.SplitPattern(value.Str(term))...)
	}
	hosts, _, err := inv.Select(terms)
	if err != nil {
		return nil, nil // in Ansible, a pattern that would stop a play finds nothing here
	}
	return value.StringList(inventory.Names(hosts)).Items, nil
}

func environment(c *call) ([]value.Value, error) {
	return c.each(func(term string) (value.Value, error) {
		name, _, _ := strings.Cut(strings.TrimSpace(term), " ")
		if c.guard.Reading != nil {
			c.guard.Reading(name)
		}
		if text, isSet := os.LookupEnv(name); isSet {
			return text, nil
		}
		fallback, given := c.options.Find("default")
		if _, undefined := fallback.(*value.Undefined); undefined {
			return nil, value.Errorf(value.UndefinedError, `The "env" lookup, found an undefined variable: %s`, name)
		} else if given {
			return fallback, nil
		}
		return "", nil
	})
}

// isBeyondOwnSettings reports whether the lookup "config" asks for a plugin's option, or for a setting that Slipway does not read.
func (c *call) isBeyondOwnSettings() bool {
	return c.asksForPluginOption() || slices.ContainsFunc(c.terms, func(term value.Value) bool {
		_, isRead := c.config.Find(value.Str(term))
		return !isRead
	})
}

func (c *call) asksForPluginOption() bool {
	return c.options.Get("plugin_type") != nil || c.options.Get("plugin_name") != nil
}

// settingVariables names the variables that stand for some settings.
func settingVariables() map[string]string {
	return map[string]string{
		"INTERPRETER_PYTHON": "ansible_python_interpreter", "INTERPRETER_PYTHON_FALLBACK": "ansible_interpreter_python_fallback",
		"FACTS_MODULES": "ansible_facts_modules",
	}
}

func setting(c *call) ([]value.Value, error) {
	if c.asksForPluginOption() {
		return nil, diag.Errorf(diag.Pos{}, "a plugin's options are known only to ansible-core").WithHint("install it on this machine")
	}
	onMissing := strings.ToLower(c.text("on_missing", "error"))
	if !slices.Contains([]string{"error", "warn", "skip"}, onMissing) {
		return nil, fmt.Errorf(`"on_missing" must be a string and one of "error", "warn" or "skip", not %s`, onMissing)
	}
	if err := c.requireText(); err != nil {
		return nil, err
	}
	return c.gather(func(name string) ([]value.Value, error) {
		found, ok := c.config.Find(name)
		if variable := settingVariables()[name]; variable != "" && c.Engine().Modern {
			if given, isGiven, err := c.Var(variable); err != nil {
				return nil, err
			} else if isGiven {
				found.Value, found.Origin = given, "var: "+variable
			}
		}
		switch {
		case ok && c.flag("show_origin", false):
			return []value.Value{value.Tuple{found.Value, found.Origin}}, nil
		case ok:
			return []value.Value{found.Value}, nil
		case onMissing == "error":
			return nil, fmt.Errorf(c.worded("Unable to find setting %s", "No config definition exists for '%s'."), name)
		case onMissing == "warn":
			c.Engine().Warn("Skipping, did not find setting " + name)
		}
		return nil, nil
	})
}
