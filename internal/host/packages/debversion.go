package packages

import (
	"cmp"
	"strings"
)

// CompareDebian orders two versions as dpkg does.
func CompareDebian(a, b string) int {
	x, y := splitDebian(a), splitDebian(b)
	return cmp.Or(compareDebianPart(x[0], y[0]), compareDebianPart(x[1], y[1]), compareDebianPart(x[2], y[2]))
}

// splitDebian returns the epoch, the upstream version and the revision.
func splitDebian(version string) (parts [3]string) {
	if epoch, rest, found := strings.Cut(version, ":"); found {
		parts[0], version = epoch, rest
	}
	if dash := strings.LastIndexByte(version, '-'); dash >= 0 {
		version, parts[2] = version[:dash], version[dash+1:]
	}
	parts[1] = version
	return parts
}

func compareDebianPart(a, b string) int {
	for a != "" || b != "" {
		for debianRank(a) != 0 || debianRank(b) != 0 {
			if order := cmp.Compare(debianRank(a), debianRank(b)); order != 0 {
				return order
			}
			a, b = a[1:], b[1:]
		}
		var x, y string
		x, a = cutNumber(a)
		y, b = cutNumber(b)
		if order := compareNumbers(x, y); order != 0 {
			return order
		}
	}
	return 0
}

// debianRank orders a text's first byte: a tilde, then the end or a digit, letters, and the rest.
func debianRank(s string) int {
	switch {
	case s == "" || isDigit(s[0]):
		return 0
	case s[0] == '~':
		return -1
	case isLetter(s[0]):
		return int(s[0])
	}
	return int(s[0]) + 256
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func cutNumber(s string) (number, rest string) {
	rest = strings.TrimLeft(s, "0123456789")
	return s[:len(s)-len(rest)], rest
}

func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// relation is one alternative of a dependency, such as "libc6 (>= 2.36)".
type relation struct{ name, operator, version string }

// parseRelations returns a field's dependencies, each with its alternatives.
func parseRelations(field string) (groups [][]relation) {
	for group := range strings.SplitSeq(field, ",") {
		var alternatives []relation
		for text := range strings.SplitSeq(group, "|") {
			name, bound, _ := strings.Cut(strings.Join(strings.Fields(text), ""), "(")
			version := strings.TrimLeft(bound, "<=>")
			if name != "" {
				alternatives = append(alternatives, relation{name, bound[:len(bound)-len(version)], strings.TrimSuffix(version, ")")})
			}
		}
		if alternatives != nil {
			groups = append(groups, alternatives)
		}
	}
	return groups
}

func (r relation) String() string {
	if r.operator == "" {
		return r.name
	}
	return r.name + " (" + r.operator + " " + r.version + ")"
}

func (r relation) allows(version string) bool {
	if r.operator == "" || version == "" {
		return r.operator == ""
	}
	switch order := CompareDebian(version, r.version); {
	case order < 0:
		return r.operator[0] == '<'
	case order > 0:
		return r.operator[0] == '>'
	}
	return r.operator != "<<" && r.operator != ">>"
}
