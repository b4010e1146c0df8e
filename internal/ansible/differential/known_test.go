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
	outcomeLine   = regexp.MustCompile(`(?m)^\S`) // those of variables are indented
	shadowLine    = regexp.MustCompile(`^CASE:[^:]*:\d+:[^\n]*\n$`)
)

// difference is a case's JSON, and the lines that only one side has.
type difference struct {
	minor                 int
	c, diff, theirs, ours string
}

func (d difference) has(parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(d.c, part) })
}

// knownDifference names the documented difference that explains a diff, or returns "".
func (p pair) knownDifference(c object, diff string) string {
	d := difference{p.minor, text(c), diff, changedText(diff, "-"), changedText(diff, "+")}
	if d.has(`"start":`) {
		return d.knownForModules()
	}
	return d.knownForLanguage()
}

func (d difference) knownForLanguage() string {
	onlyVariablesDiffer := !outcomeLine.MatchString(d.theirs + d.ours)
	switch {
	case classNames.MatchString(d.theirs) && classNames.ReplaceAllString(d.theirs, "str") == d.ours:
		return "type_debug says str for Ansible's kinds of string"
	case d.minor < 19 && d.has("{{ missing if", `"ignore_errors":"{{ item`) && strings.HasPrefix(d.theirs, "...ignoring"):
		return "ignore_errors is read with the item that ended the loop"
	case d.has(`"delegate_facts":true,"delegate_to":"CASEb"`) && onlyVariablesDiffer:
		return "with one fork, a host sees the facts that an earlier one has just delegated to it"
	case d.minor == 17 && d.has(`"delegate_facts":true,"delegate_to":"{{`, `"loop":`) && onlyVariablesDiffer:
		return "a loop whose delegate is omitted keeps its facts"
	}
	return ""
}

func (d difference) knownForModules() string {
	bothFail := strings.Contains(d.diff, "\n fatal")
	onlyWeFail := strings.HasPrefix(d.ours, "fatal") && !strings.HasPrefix(d.theirs, "fatal")
	onlyFileDiffers := strings.HasPrefix(d.theirs, "/") && strings.Count(d.theirs, "\n") == strings.Count(d.ours, "\n")
	switch {
	case bothFail && !changedResult.MatchString(d.diff) && changedFile.MatchString(d.diff):
		return "a task that fails leaves the old file"
	case bothFail && d.has(`"move_home":true`) && shadowLine.MatchString(d.theirs) && shadowLine.MatchString(d.ours):
		return "a home that cannot be moved leaves the password and its dates as they were"
	case d.has(`"copy":`, `"content":`, `"start":"link to folder"`) && onlyWeFail && strings.Contains(d.theirs, "/it/."):
		return "copy writes no file with a random name"
	case d.has(`"check_mode":true`, `"remote_src":true`, `/folder`) && onlyWeFail && strings.Contains(d.theirs, `"checksum": null`):
		return "check mode foresees that a folder cannot be copied over a file"
	case d.has(`"check_mode":true`, `"remote_src":true`, `/it/"`) && strings.HasPrefix(strings.TrimSpace(d.ours), `"msg": "dest directory`):
		return "check mode gives no checksums where a file is in the way of dest's folder"
	case d.has(`"force":false`, `"remote_src":true`, `/folder/"`) && strings.Contains(d.theirs, "file already exists"):
		return "force does not keep a folder's contents out of a folder that the task has made"
	case d.has(`"check_mode":true`, `"mode":`, `link"`) && strings.Contains(d.theirs, "perms or SE linux") && !onlyWeFail:
		return "check mode foresees no change of a link's mode"
	case d.minor == 17 && d.has(`"state":"hard"`, `/pointer"`):
		return "a hard link to a symbolic link follows it, as from 2.18 on"
	case d.has(`"state":"hard"`, `"force":true`, `"mode":`, `"start":"link"`) && strings.Contains(d.theirs, "/real "):
		return "a hard link that replaces a symbolic link gets the mode itself"
	case d.has(`"lineinfile":`, `"insertafter":`, `"contents":"a=1\nb=2"`) && onlyFileDiffers &&
		strings.ReplaceAll(d.theirs, "b=2", `b=2\n`) == d.ours:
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
