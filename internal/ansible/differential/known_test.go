package differential

import (
	"regexp"
	"strings"
)

var (
	classNames    = regexp.MustCompile(`AnsibleUnicode|AnsibleUnsafeText`)
	changedFile   = regexp.MustCompile(`(?m)^[-+]/`)
	changedResult = regexp.MustCompile(`(?m)^[-+][^-+/]`)
)

// knownDifference names the documented difference that explains a diff, or returns "".
func knownDifference(diff string) string {
	bothFail := strings.Contains(diff, "\n fatal") && !changedResult.MatchString(diff)
	theirs := changedText(diff, "-")
	if classNames.MatchString(theirs) && classNames.ReplaceAllString(theirs, "str") == changedText(diff, "+") {
		return "type_debug says str for Ansible's kinds of string"
	}
	if bothFail && changedFile.MatchString(diff) {
		return "a task that fails leaves the old file"
	}
	return ""
}

// changedText joins the lines of a diff that start with mark.
func changedText(diff, mark string) (joined string) {
	for line := range strings.Lines(diff) {
		if rest, isMarked := strings.CutPrefix(line, mark); isMarked && !strings.HasPrefix(rest, mark+mark) {
			joined += rest
		}
	}
	return joined
}
