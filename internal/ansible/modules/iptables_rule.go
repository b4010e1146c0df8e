package modules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/value"
)

// rulePart is an option that becomes one flag of iptables.
type rulePart struct {
	option, flag string
	// match is the extension that the flag belongs to, if it has to be named.
	match string
}

// ruleParts are in the order of the rule that the module returns.
func ruleParts() []rulePart {
	return []rulePart{
		{"protocol", "-p", ""}, {"source", "-s", ""}, {"destination", "-d", ""}, {"match", "-m", ""}, {"tcp_flags", "--tcp-flags", ""},
		{"jump", "-j", ""}, {"gateway", "--gateway", ""}, {"log_prefix", "--log-prefix", ""}, {"log_level", "--log-level", ""},
		{"to_destination", "--to-destination", ""}, {"destination_ports", "--dports", "multiport"}, {"to_source", "--to-source", ""},
		{"goto", "-g", ""}, {"in_interface", "-i", ""}, {"out_interface", "-o", ""}, {"fragment", "-f", ""}, {"set_counters", "-c", ""},
		{"source_port", "--source-port", ""}, {"destination_port", "--destination-port", ""}, {"to_ports", "--to-ports", ""},
		{"set_dscp_mark", "--set-dscp", ""}, {"set_dscp_mark_class", "--set-dscp-class", ""}, {"syn", "--syn", ""},
		{"ctstate", "--ctstate", "conntrack"}, {"src_range", "--src-range", "iprange"}, {"dst_range", "--dst-range", "iprange"},
		{"match_set", "--match-set", "set"}, {"limit", "--limit", "limit"}, {"limit_burst", "--limit-burst", "limit"},
		{"uid_owner", "--uid-owner", "owner"}, {"gid_owner", "--gid-owner", "owner"}, {"reject_with", "--reject-with", ""},
		{"icmp_type", "--icmp-type", ""}, {"comment", "--comment", "comment"},
	}
}

func iptablesRuleOptions() []module.Option {
	options := []module.Option{{Name: "match_set_flags", Choices: []string{"src", "dst", "src,dst", "dst,src", "src,src", "dst,dst"}, Doc: "What to look up in `match_set`."}}
	for _, part := range ruleParts() {
		option := module.Option{Name: part.option, Doc: "The rule's `" + part.flag + "`."}
		switch part.option {
		case "match", "destination_ports", "ctstate":
			option.Type, option.Elements = module.List, module.Str
		case "tcp_flags":
			option.Type, option.Doc = module.Dict, "The lists `flags`, to examine, and `flags_set`."
		case "syn":
			option.Default, option.Choices = "ignore", []string{"ignore", "match", "negate"}
		case "log_level":
			option.Choices = strings.Fields("0 1 2 3 4 5 6 7 emerg alert crit error warning notice info debug")
		}
		options = append(options, option)
	}
	return options
}

func negatable(flag, text string) []string {
	if rest, negated := strings.CutPrefix(text, "!"); negated {
		return []string{"!", flag, rest}
	}
	return []string{flag, text}
}

func (t *task) iptablesRule(version string) (rule []string, err error) {
	named, lastMatch := t.Strings("match"), ""
	for _, part := range ruleParts() {
		if !t.Has(part.option) {
			continue
		}
		if part.option == "ctstate" && slices.Contains(named, "state") && !slices.Contains(named, "conntrack") {
			part.flag, part.match = "--state", ""
		} else if part.option == "icmp_type" && version == "ipv6" {
			part.flag = "--icmpv6-type"
		}
		words, err := t.ruleWords(part)
		if err != nil {
			return nil, err
		} else if words == nil {
			continue
		}
		// A rule is the same rule only with the same extensions, so these repeat exactly where Ansible's do.
		isNamed := slices.Contains([]string{"conntrack", "iprange", "set"}, part.match) && slices.Contains(named, part.match)
		if part.match != "" && !isNamed && (part.match != lastMatch || part.match == "owner") {
			rule = append(rule, "-m", part.match)
		}
		rule, lastMatch = append(rule, words...), part.match
	}
	return rule, nil
}

func (t *task) ruleWords(part rulePart) (words []string, err error) {
	text := t.Str(part.option)
	switch part.option {
	case "match":
		for _, name := range t.Strings("match") {
			words = append(words, negatable("-m", name)...)
		}
		return words, nil
	case "destination_ports", "ctstate":
		if list := t.Strings(part.option); len(list) > 0 {
			words = []string{part.flag, strings.Join(list, ",")}
		}
		return words, nil
	case "tcp_flags":
		return tcpFlagWords(t.Args.GetDict("tcp_flags"))
	case "syn":
		return map[string][]string{"match": {"--syn"}, "negate": {"!", "--syn"}}[text], nil
	}
	if text == "" {
		return nil, fmt.Errorf("%s is empty: leave it out, or give it a value", part.option)
	}
	switch words = negatable(part.flag, text); part.option {
	case "gateway":
		if !strings.EqualFold(t.Str("jump"), "TEE") {
			return nil, nil
		}
	case "set_dscp_mark", "set_dscp_mark_class":
		if !strings.EqualFold(t.Str("jump"), "DSCP") {
			words = append(words, "-j", "DSCP")
		}
	case "match_set":
		if err := t.requireWith("match_set_flags", "match_set"); err != nil {
			return nil, err
		}
		words = append(words, t.Str("match_set_flags"))
	case "reject_with":
		if !t.Has("jump") {
			words = append([]string{"-j", "REJECT"}, words...)
		}
	}
	return words, nil
}

func tcpFlagWords(given *value.Dict) ([]string, error) {
	if given.Len() == 0 {
		return nil, nil
	}
	spec := module.Spec{Name: "tcp_flags", Options: []module.Option{
		{Name: "flags", Type: module.List, Required: true}, {Name: "flags_set", Type: module.List, Required: true},
	}}
	bound, err := spec.Bind(given)
	if err != nil {
		return nil, fmt.Errorf("%w found in tcp_flags", err)
	}
	words := []string{"--tcp-flags"}
	for _, option := range spec.Options {
		items, _ := value.AsSlice(bound.Get(option.Name))
		var names []string
		for _, item := range items {
			names = append(names, value.Str(item))
		}
		words = append(words, strings.Join(names, ","))
	}
	return words, nil
}
