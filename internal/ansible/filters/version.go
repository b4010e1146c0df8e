package filters

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

var (
	loosePart     = regexp.MustCompile(`\d+|[a-z]+|[^\da-z.]+`)
	strictVersion = regexp.MustCompile(`^(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?\n?$`)
	semVersion    = regexp.MustCompile(strings.NewReplacer("N", `0|[1-9]\d*`, "I", `(?:0|[1-9]\d*|\d*[a-zA-Z-][\da-zA-Z-]*)`).
			Replace(`^(N)\.(N)\.(N)(?:-(I(?:\.I)*))?(?:\+[\da-zA-Z-]+(?:\.[\da-zA-Z-]+)*)?\n?$`))
	pep440Version = regexp.MustCompile(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)` +
		`(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?(-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?` +
		`([-_.]?dev[-_.]?(\d*))?(?:\+([a-z\d]+(?:[-_.][a-z\d]+)*))?$`)
)

// versionKey turns a version into a tuple that sorts as it does, or nil if it is not valid.
type versionKey func(string) value.Tuple

func versionTest(c *jinja.Call) (value.Value, error) {
	var left, right, strict, kind value.Value
	operator := "eq"
	if err := c.Unpack("value version operator? strict? version_type?", &left, &right, &operator, &strict, &kind); err != nil {
		return nil, err
	}
	switch {
	case strict != nil && kind != nil:
		return nil, filterError("Cannot specify both 'strict' and 'version_type'")
	case !value.Truthy(left):
		return nil, filterError("Input version value cannot be empty")
	case !value.Truthy(right):
		return nil, filterError("Version parameter to compare against cannot be empty")
	case value.Truthy(strict):
		kind = "strict"
	case !value.Truthy(kind):
		kind = "loose"
	}
	key, err := keyFor(value.Str(kind))
	if err != nil {
		return nil, err
	}
	// Each operator is followed by whether it holds for less, equal and greater.
	operators := strings.Fields("== 010 = 010 eq 010 < 100 lt 100 <= 110 le 110 > 001 gt 001 >= 011 ge 011 != 101 <> 101 ne 101")
	position := slices.Index(operators, operator)
	if position < 0 || position%2 == 1 {
		return nil, filterError("Invalid operator type (%s). Must be one of "+
			"'==', '=', 'eq', '<', 'lt', '<=', 'le', '>', 'gt', '>=', 'ge', '!=', '<>', 'ne'", operator)
	}
	var keys [2]value.Value
	for i, v := range []value.Value{left, right} {
		version, err := text(v)
		if err != nil {
			return nil, err
		} else if keys[i] = key(version); keys[i].(value.Tuple) == nil {
			return nil, filterError("Version comparison failed: invalid %s version '%s'", value.Str(kind), version)
		}
	}
	order, err := value.Compare("<", keys[0], keys[1])
	if err != nil {
		return nil, filterError("Version comparison failed: %v", err)
	}
	return operators[position+1][order+1] == '1', nil
}

func keyFor(kind string) (versionKey, error) {
	switch kind {
	case "loose":
		return looseKey, nil
	case "strict":
		return strictKey, nil
	case "semver", "semantic":
		return semanticKey, nil
	case "pep440":
		return pep440Key, nil
	}
	return nil, filterError("Invalid version type (%s). Must be one of 'loose', 'strict', 'semver', 'semantic', 'pep440'", kind)
}

// numberOrWord returns digits as their number, nothing as 0, and other text as it is.
func numberOrWord(part string) value.Value {
	if strings.Trim(part, "0123456789") != "" {
		return part
	}
	n, _ := value.ParseInt("0"+part, 10)
	return n
}

func numbersOrWords(parts []string) value.Tuple {
	key := make(value.Tuple, len(parts))
	for i, part := range parts {
		key[i] = numberOrWord(part)
	}
	return key
}

// ranked makes numbers and words comparable, with words first or last.
func ranked(parts []string, wordsLast bool) value.Tuple {
	key := numbersOrWords(parts)
	for i, part := range key {
		key[i] = value.Tuple{is[string](part) == wordsLast, part}
	}
	return key
}

func looseKey(version string) value.Tuple {
	return numbersOrWords(loosePart.FindAllString(version, -1))
}

func strictKey(version string) value.Tuple {
	m := strictVersion.FindStringSubmatch(version)
	if m == nil {
		return nil
	}
	return append(numbersOrWords(m[1:4]), m[4] == "", m[4], numberOrWord(m[5]))
}

func semanticKey(version string) value.Tuple {
	m := semVersion.FindStringSubmatch(version)
	if m == nil {
		return nil
	}
	return append(numbersOrWords(m[1:4]), m[4] == "", ranked(strings.Split(m[4], "."), true))
}

func pep440Key(version string) value.Tuple {
	m := pep440Version.FindStringSubmatch(strings.ToLower(strings.TrimSpace(version)))
	if m == nil {
		return nil
	}
	release := numbersOrWords(strings.Split(m[2], "."))
	for len(release) > 0 && release[len(release)-1] == int64(0) {
		release = release[:len(release)-1]
	}
	phase, isPost, isDev := "z", m[5] != "", m[8] != "" // a final release comes after a, b and c
	switch {
	case m[3] != "":
		phase = string(min(m[3][0], 'c'))
	case isDev && !isPost:
		phase = ""
	}
	var dev value.Value = math.Inf(1)
	if isDev {
		dev = numberOrWord(m[9])
	}
	local := strings.FieldsFunc(m[10], func(r rune) bool { return strings.ContainsRune("-_.", r) })
	return value.Tuple{numberOrWord(m[1]), release, phase, numberOrWord(m[4]), isPost, numberOrWord(m[6] + m[7]), dev, ranked(local, false)}
}
