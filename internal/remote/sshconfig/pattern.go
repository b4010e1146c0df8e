package sshconfig

import (
	"slices"
	"strings"
)

// Match reports whether text fits pattern, in which * and ? are the only wildcards.
func Match(pattern, text string) bool {
	star, resume := -1, 0
	for p, t := 0, 0; t < len(text) || p < len(pattern); {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, t
			p++
		case p < len(pattern) && t < len(text) && (pattern[p] == '?' || pattern[p] == text[t]):
			p, t = p+1, t+1
		case star >= 0 && resume < len(text):
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	return true
}

// MatchList reports whether text fits one of patterns, and none of those that start with "!".
func MatchList(patterns []string, text string) bool {
	matched := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if Match(pattern, text) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// Algorithms is a list such as Ciphers, as written. It may start with +, - or ^ to amend the default.
type Algorithms string

// Apply returns the algorithms to offer, out of those that are known.
func (a Algorithms) Apply(defaults, known []string) []string {
	if a == "" {
		return defaults
	}
	patterns := strings.Split(strings.TrimLeft(string(a), "+-^"), ",")
	var named []string
	for _, pattern := range patterns {
		for _, name := range known {
			if Match(pattern, name) {
				named = append(named, name)
			}
		}
	}
	switch a[0] {
	case '+':
		named = slices.Concat(defaults, named)
	case '^':
		named = slices.Concat(named, defaults)
	case '-':
		named = slices.DeleteFunc(slices.Clone(defaults), func(name string) bool { return MatchList(patterns, name) })
	}
	var unique []string
	for _, name := range named {
		if !slices.Contains(unique, name) {
			unique = append(unique, name)
		}
	}
	return unique
}
