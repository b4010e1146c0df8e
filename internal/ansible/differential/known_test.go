package differential

import (
	"regexp"
	"slices"
	"strings"
)

var (
	classNames    = regexp.MustCompile(`AnsibleUnicode|AnsibleUnsafeText`)
	changedFile   = regexp.MustCompile(`(?m)^[-+]/`)
	changedResult = regexp.MustCompile(`(?m)^[-+][^-+/]`)
)

// knownDifference names the documented difference that explains a diff, or returns "".
func knownDifference(c object, diff string) string {
	bothFail := strings.Contains(diff, "\n fatal") && !changedResult.MatchString(diff)
	theirs := changedText(diff, "-")
	if classNames.MatchString(theirs) && classNames.ReplaceAllString(theirs, "str") == changedText(diff, "+") {
		return "type_debug says str for Ansible's kinds of string"
	}
	if bothFail && changedFile.MatchString(diff) {
		return "a task that fails leaves the old file"
	}
	return knownForFiles(text(c), theirs, changedText(diff, "+"))
}

// knownForFiles goes by a case's JSON, and by the lines that only one side has.
func knownForFiles(c, theirs, ours string) string {
	has := func(parts ...string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(c, part) })
	}
	onlyWeFail := strings.HasPrefix(ours, "fatal") && !strings.HasPrefix(theirs, "fatal")
	onlyFileDiffers := strings.HasPrefix(theirs, "/") && strings.Count(theirs, "\n") == strings.Count(ours, "\n")
	switch {
	case has(`"copy":`, `"content":`, `"start":"link to folder"`) && onlyWeFail && strings.Contains(theirs, "/it/."):
		return "copy writes no file with a random name"
	case has(`"check_mode":true`, `"remote_src":true`, `/folder`) && onlyWeFail && strings.Contains(theirs, `"checksum": null`):
		return "check mode foresees that a folder cannot be copied over a file"
	case has(`"check_mode":true`, `"mode":`, `link"`) && strings.Contains(theirs, "perms or SE linux") && !onlyWeFail:
		return "check mode foresees no change of a link's mode"
	case has(`"lineinfile":`, `"insertafter":`, `"contents":"a=1\nb=2"`) && onlyFileDiffers &&
		strings.ReplaceAll(theirs, "b=2", `b=2\n`) == ours:
		return "lineinfile ends the last line before it adds one"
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
