package release

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A version is three numbers packed into one, so that versions compare as integers.
const (
	patchStep = 1
	minorStep = 1000
	majorStep = 1000 * minorStep
)

// span is the versions from low up to, but not including, high.
type span struct{ low, high int }

func (s span) within(other span) span { return span{max(s.low, other.low), min(s.high, other.high)} }
func (s span) isEmpty() bool          { return s.low >= s.high }

// series returns the versions of a package that come with ansible-core 2.minor.
func series(pkg string, minor int) span {
	// The package ansible had the same numbers up to 2.10. Since then, ansible 4 has come with 2.11, 5 with 2.12 and so on.
	const offset = 7
	switch low := 2*majorStep + minor*minorStep; {
	case pkg != "ansible" || minor < 10:
		return span{low, low + minorStep}
	case minor == 10:
		return span{low, 4 * majorStep}
	}
	return span{(minor - offset) * majorStep, (minor - offset + 1) * majorStep}
}

// clausePattern matches one comparison of pip's or Poetry's. What follows the numbers, as in 2.19.0rc1, changes no rules.
var clausePattern = regexp.MustCompile(
	`^(===|==|~=|!=|<=|>=|[<>^~=])?\s*v?(\d{1,3}(?:\.\d{1,3}){0,2})(\.\*|[.+-]?[a-z][\w.+]*|(?:\.\d+)+)?(?:[\s,]+|$)`)

// minorsAllowed returns the releases of ansible-core that a package's version specifier allows, in ascending order.
func minorsAllowed(pkg, specifier string) (minors []int, err error) {
	for alternative := range strings.SplitSeq(strings.ReplaceAll(specifier, "||", "|"), "|") {
		allowed, excluded, err := parseClauses(strings.ToLower(strings.TrimSpace(alternative)))
		if err != nil {
			return nil, fmt.Errorf("'%s' is not a version or a range of versions", specifier)
		}
		for minor := range lastMinor + 1 {
			left := series(pkg, minor).within(allowed)
			isExcluded := slices.ContainsFunc(excluded, func(gap span) bool { return left.within(gap) == left })
			if !left.isEmpty() && !isExcluded {
				minors = append(minors, minor)
			}
		}
	}
	if minors == nil {
		return nil, fmt.Errorf("no release of %s fits '%s'", pkg, specifier)
	}
	slices.Sort(minors)
	return slices.Compact(minors), nil
}

func parseClauses(text string) (allowed span, excluded []span, err error) {
	allowed = span{0, math.MaxInt}
	for text != "" && text != "*" {
		match := clausePattern.FindStringSubmatch(text)
		if match == nil {
			return span{}, nil, strconv.ErrSyntax
		}
		text = text[len(match[0]):]
		if named := spanOf(match[1], match[2], match[3] == ".*"); match[1] == "!=" {
			excluded = append(excluded, named)
		} else {
			allowed = allowed.within(named)
		}
	}
	return allowed, excluded, nil
}

// spanOf returns the versions that one comparison names.
func spanOf(operator, numbers string, isWildcard bool) span {
	steps, parts := []int{majorStep, minorStep, patchStep}, strings.Split(numbers, ".")
	version := 0
	for i, part := range parts {
		n, _ := strconv.Atoi(part) // the pattern lets only digits through
		version += n * steps[i]
	}
	// upTo ends the span where the number at that place next changes.
	upTo := func(place int) span { return span{version, (version/steps[place] + 1) * steps[place]} }
	last := len(parts) - 1
	switch operator {
	case ">=":
		return span{version, math.MaxInt}
	case ">":
		return span{version + patchStep, math.MaxInt}
	case "<=":
		return span{0, version + patchStep}
	case "<":
		return span{0, version}
	case "~=":
		return upTo(max(last-1, 0))
	case "^":
		return upTo(0)
	case "~":
		return upTo(min(last, 1))
	}
	if isWildcard {
		return upTo(last)
	}
	return span{version, version + patchStep}
}
