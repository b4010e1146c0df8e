package kube

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// Selector is a label selector, for objects that no server has seen.
type Selector []requirement

type requirement struct {
	key string
	// values is nil if any value will do.
	values  []string
	negated bool
}

var requirementPattern = regexp.MustCompile(`^\s*(?:!\s*([\w./-]+)|([\w./-]+)(?:\s*(==|=|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]*)\))?)\s*(?:,|$)`)

// ParseSelector reads a selector such as "app=web,tier in (a, b),!canary".
func ParseSelector(text string) (selector Selector, err error) {
	for rest := text; rest != ""; {
		match := requirementPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("'%s' is not a label selector, such as app=web, tier in (a, b) or !canary", text)
		}
		r := requirement{key: match[1] + match[2], negated: match[1] != "" || match[3] == "!=" || match[5] == "notin"}
		if match[3]+match[5] != "" {
			r.values = strings.Split(strings.Join(strings.Fields(match[4]+match[6]), ""), ",")
		}
		selector, rest = append(selector, r), rest[len(match[0]):]
	}
	return selector, nil
}

// Matches reports whether an object's labels meet every requirement.
func (s Selector) Matches(object *value.Dict) bool {
	labels := object.GetDict("metadata").GetDict("labels")
	return !slices.ContainsFunc(s, func(r requirement) bool {
		label, found := labels.Find(r.key)
		return r.negated == (found && (r.values == nil || slices.Contains(r.values, value.Str(label))))
	})
}
