package differential

import (
	"regexp"
	"strings"
)

var (
	changedFile   = regexp.MustCompile(`(?m)^[-+]/`)
	changedResult = regexp.MustCompile(`(?m)^[-+][^-+/]`)
)

// knownDifference names the entry of docs/compatibility.md that explains a diff, or returns "".
func knownDifference(diff string) string {
	bothFail := strings.Contains(diff, "\n fatal") && !changedResult.MatchString(diff)
	if bothFail && changedFile.MatchString(diff) {
		return "a task that fails leaves the old file"
	}
	return ""
}
