package minion

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

// digFunctions ask the host's dig. As in Salt, a query that fails gives an empty list.
func digFunctions() map[string]function {
	records := func(kind string) function {
		return with("host nameserver?", func(c *call) (value.Value, error) {
			lines, err := c.dig(c.text("host"), kind)
			if kind == "CNAME" && lines != nil {
				return strings.Join(lines, "\n"), err
			}
			return value.StringList(lines), err
		})
	}
	return map[string]function{
		"dig.A": records("A"), "dig.AAAA": records("AAAA"), "dig.CNAME": records("CNAME"), "dig.TXT": records("TXT"),
		"dig.NS": with("domain resolve? nameserver?", nameServers), "dig.MX": with("domain resolve? nameserver?", mailServers),
	}
}

func (c *call) dig(name, kind string) ([]string, error) {
	args := []string{"+short", "-q", name, "-t", kind}
	if c.has("nameserver") {
		args = append(args, "@"+c.text("nameserver"))
	}
	result, err := tool.Ask(c.ctx, c.env, "dig", args...)
	if err != nil || result.Code != 0 {
		return nil, err
	}
	lines := strings.Split(strings.TrimSpace(result.Stdout), "\n")
	if kind == "A" || kind == "AAAA" { // aliases are listed too
		lines = slices.DeleteFunc(lines, func(line string) bool { return !addressIn(line).IsValid() })
	}
	return lines, nil
}

func nameServers(c *call) (value.Value, error) {
	names, err := c.dig(c.text("domain"), "NS")
	if err != nil || !c.unlessOff("resolve") {
		return value.StringList(names), err
	}
	var all []string
	for _, name := range names {
		addresses, err := c.dig(name, "A")
		if err != nil {
			return nil, err
		}
		all = append(all, addresses...)
	}
	return value.StringList(all), nil
}

func mailServers(c *call) (value.Value, error) {
	lines, err := c.dig(c.text("domain"), "MX")
	servers := value.NewList()
	for _, line := range lines {
		words := strings.Fields(line)
		if c.flag("resolve") && len(words) == 2 {
			addresses, err := c.dig(words[1], "A")
			if err != nil || len(addresses) == 0 {
				return nil, cmp.Or(err, fmt.Errorf("the mail server %s has no address", words[1]))
			}
			words[1] = addresses[0]
		}
		servers.Append(value.StringList(words))
	}
	return servers, err
}
