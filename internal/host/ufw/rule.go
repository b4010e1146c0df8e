package ufw

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
)

// Rule is a rule to add or to delete.
type Rule struct {
	// Words are the rule in ufw's own syntax, from its verdict on.
	Words         []string
	Route, Delete bool
	// Position, if set, is where to insert the rule.
	Position *int
	// RelativeTo is where Position counts from: "zero", "first-ipv4", "last-ipv4", "first-ipv6" or "last-ipv6".
	RelativeTo string
}

func (f *Firewall) applyRule(ctx context.Context, rule *Rule) error {
	args, err := f.ruleArguments(ctx, rule)
	if err != nil {
		return err
	}
	return f.change(ctx, args...)
}

// predictRule reports whether a dry run of the rule leads to other rules than the stored ones.
func (f *Firewall) predictRule(ctx context.Context, rule *Rule, stored []string) (bool, error) {
	args, err := f.ruleArguments(ctx, rule)
	if err != nil {
		return false, err
	}
	printed, err := f.run(ctx, append([]string{"--dry-run"}, args...)...)
	// For each address family, ufw either says that it skips the rule or prints the whole new file.
	differs := slices.ContainsFunc(strings.Split(printed, "*filter\n")[1:], func(file string) bool {
		isIPv6 := strings.Contains(file, "ufw6-")
		ofFamily := slices.DeleteFunc(slices.Clone(stored), func(tuple string) bool { return isIPv6Tuple(tuple) != isIPv6 })
		return !slices.Equal(ofFamily, tuples(file))
	})
	return differs, err
}

func (f *Firewall) ruleArguments(ctx context.Context, rule *Rule) (args []string, err error) {
	if rule.Route {
		args = append(args, "route")
	}
	if rule.Delete {
		args = append(args, "delete")
	} else if rule.Position != nil {
		insertion, err := f.insertion(ctx, *rule.Position, rule.RelativeTo)
		if err != nil {
			return nil, err
		}
		args = append(args, insertion...)
	}
	return append(args, rule.Words...), nil
}

// insertion is empty for a place past the last rule, which ufw would refuse.
func (f *Firewall) insertion(ctx context.Context, position int, origin string) ([]string, error) {
	if origin != "zero" {
		status, err := f.run(ctx, "status", "numbered")
		if err != nil {
			return nil, err
		}
		listed := regexp.MustCompile(`(?m)^\[ *\d+\] .*`).FindAllString(status, -1)
		total := len(listed)
		ipv4 := len(slices.DeleteFunc(listed, func(line string) bool { return strings.Contains(line, "(v6)") }))
		origins := map[string]int{"first-ipv4": 1, "last-ipv4": max(ipv4, 1), "first-ipv6": ipv4 + 1,
			"last-ipv6": max(total, ipv4+1)}
		position += origins[origin]
		if position > total {
			return nil, nil
		}
	}
	return []string{"insert", strconv.Itoa(position)}, nil
}

// tuples returns the lines by which ufw recognises the rules in its files, or in a dry run.
func tuples(text string) (found []string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "### tuple") {
			found = append(found, strings.TrimSpace(line))
		}
	}
	return found
}

// isIPv6Tuple looks at the destination, which follows the verdict, the protocol and the port.
func isIPv6Tuple(tuple string) bool {
	fields := strings.Fields(tuple)
	return len(fields) > 6 && strings.Contains(fields[6], ":")
}

func storedRules() (rules []string, err error) {
	for _, dir := range []string{"/lib/ufw", "/etc/ufw", "/var/lib/ufw"} {
		for _, name := range []string{"/user.rules", "/user6.rules"} {
			text, err := files.ReadSettings(dir + name)
			if err != nil {
				return nil, err
			}
			rules = append(rules, tuples(text)...)
		}
	}
	return rules, nil
}
