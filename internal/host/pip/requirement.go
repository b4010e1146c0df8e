package pip

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Requirement is a project, with bounds on its version. Name is "" for a path or an address.
type Requirement struct {
	Name string
	// Bounds are such as ">=1.0".
	Bounds []string
}

// ParseRequirement reads "name[extra]>=1,<2; marker". It drops the extras and the marker.
func ParseRequirement(text string) Requirement {
	match := regexp.MustCompile(`^\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(?:\(?\s*([<>=!~][^;)]*)\)?|@[^;]*)?\s*(?:;.*)?$`).FindStringSubmatch(text)
	if match == nil {
		return Requirement{}
	}
	return Requirement{canonical(match[1]), strings.FieldsFunc(strings.ReplaceAll(match[2], " ", ""), func(r rune) bool { return r == ',' })}
}

func canonical(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) }), "-")
}

// MetBy reports whether a listing of NAME==VERSION lines has a version that fits.
func (r Requirement) MetBy(listing string) bool {
	for line := range strings.Lines(listing) {
		if name, have, ok := strings.Cut(strings.TrimSpace(line), "=="); ok && canonical(name) == r.Name {
			return !slices.ContainsFunc(r.Bounds, func(bound string) bool { return !allows(bound, have) })
		}
	}
	return false
}

// version is one of PEP 440. Its stage orders the pre-release, post-release and development parts.
type version struct {
	release []int // with the epoch first
	stage   [4]int
	local   string
}

func parseVersion(text string) (v version) {
	m := regexp.MustCompile(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|rc|c)[-_.]?(\d*))?` +
		`(?:(-|[-_.]?(?:post|rev|r)[-_.]?)(\d*))??(?:[-_.]?(dev)[-_.]?(\d*))?(?:\+(.*))?$`).FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return version{local: text}
	}
	number := func(digits string) int { n, _ := strconv.Atoi(digits); return n }
	for part := range strings.SplitSeq(m[1]+"."+m[2], ".") {
		v.release = append(v.release, number(part))
	}
	v.stage, v.local = [4]int{finalStage, number(m[4]), -1, math.MaxInt}, m[9]
	if m[3] != "" {
		v.stage[0] = min(int(m[3][0]-'a'), 2)
	} else if m[5] == "" && m[7] != "" {
		v.stage[0] = -1
	}
	if m[5] != "" {
		v.stage[2] = number(m[6])
	}
	if m[7] != "" {
		v.stage[3] = number(m[8])
	}
	return v
}

const finalStage = 3

func (v version) isPre() bool  { return v.stage[0] != finalStage || v.stage[3] != math.MaxInt }
func (v version) isPost() bool { return v.stage[2] >= 0 }

// prefix returns the first n parts of the release, which goes on with zeros.
func (v version) prefix(n int) []int { return append(slices.Clone(v.release), make([]int, n)...)[:n] }

func allows(bound, installed string) bool {
	text := strings.TrimLeft(bound, "<>=!~")
	operator := bound[:len(bound)-len(text)]
	stem, wild := strings.CutSuffix(text, ".*")
	have, want := parseVersion(installed), parseVersion(stem)
	n := max(len(have.release), len(want.release))
	byRelease := slices.Compare(have.prefix(n), want.prefix(n))
	order := cmp.Or(byRelease, slices.Compare(have.stage[:], want.stage[:]))
	equal := order == 0 && (want.local == "" || want.local == have.local)
	if wild {
		equal = slices.Equal(have.prefix(len(want.release)), want.release)
	}
	switch operator {
	case "==":
		return equal
	case "!=":
		return !equal
	case "<=":
		return order <= 0
	case ">=":
		return order >= 0
	case "<":
		return order < 0 && (byRelease != 0 || want.isPre() || !have.isPre())
	case ">":
		return order > 0 && (byRelease != 0 || [2]int(have.stage[:]) != [2]int(want.stage[:]) || want.isPost() || !have.isPost())
	case "~=":
		n = max(len(want.release)-1, 0)
		return order >= 0 && slices.Equal(have.prefix(n), want.prefix(n))
	}
	return installed == text
}
