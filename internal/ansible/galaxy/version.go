package galaxy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// anyVersion is the range that allows all, and the version of a source folder that declares none.
const anyVersion = "*"

type bound struct {
	operator string
	version  *semver.Version
}

// versionRange is bounds that must all hold. Unlike npm's ranges, they order pre-releases like any other version.
type versionRange []bound

var (
	boundPattern     = regexp.MustCompile(`^(==|!=|>=|<=|=|>|<|)\s*(.*)$`)
	loosePartPattern = regexp.MustCompile(`\d+|[A-Za-z]+`)
)

func parseRange(text string) (bounds versionRange, err error) {
	for part := range strings.SplitSeq(text, ",") {
		match := boundPattern.FindStringSubmatch(strings.Join(strings.Fields(part), " "))
		if match[2] == anyVersion {
			continue
		}
		version, err := semver.NewVersion(match[2])
		if err != nil {
			return nil, fmt.Errorf("'%s' is not a version range such as '1.2.3' or '>=1.0.0,<2.0.0'", text)
		}
		bounds = append(bounds, bound{match[1], version})
	}
	return bounds, nil
}

func (b bound) isExact() bool { return strings.Trim(b.operator, "=") == "" }

func (b bound) allows(version *semver.Version) bool {
	switch order := version.Compare(b.version); {
	case order == 0:
		return b.operator != "!=" && b.operator != "<" && b.operator != ">"
	case order < 0:
		return strings.ContainsAny(b.operator, "<!")
	}
	return strings.ContainsAny(b.operator, ">!")
}

func (r versionRange) allows(text string) bool {
	if text == anyVersion || len(r) == 0 {
		return true
	}
	version, err := semver.NewVersion(text)
	return err == nil && !slices.ContainsFunc(r, func(b bound) bool { return !b.allows(version) })
}

func isSemantic(text string) bool {
	_, err := semver.StrictNewVersion(text)
	return err == nil
}

func isPrerelease(text string) bool {
	version, err := semver.NewVersion(text)
	return err == nil && version.Prerelease() != ""
}

// compareSemantic puts what is not a version before all that are.
func compareSemantic(a, b string) int {
	parse := func(text string) *semver.Version {
		version, _ := semver.NewVersion(text) // nil is replaced
		return cmp.Or(version, semver.New(0, 0, 0, "0", ""))
	}
	return parse(a).Compare(parse(b))
}

// compareLoose orders the tags of roles, which follow no standard, by their runs of digits and letters.
func compareLoose(a, b string) int {
	parts := func(tag string) []string { return loosePartPattern.FindAllString(strings.TrimPrefix(tag, "v"), -1) }
	return slices.CompareFunc(parts(a), parts(b), func(x, y string) int {
		if x[0] > '9' || y[0] > '9' {
			return strings.Compare(x, y)
		}
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(len(x)-len(y), strings.Compare(x, y))
	})
}
