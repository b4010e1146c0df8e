package differential

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// observed returns what is compared of one line of a run's output, or "".
func observed(line string) string {
	message, isMessage := strings.CutPrefix(strings.TrimSpace(line), `"msg": "> `)
	if !isMessage {
		return strings.TrimSpace(resultLine.FindString(line))
	}
	var decoded string
	var variables any
	if json.Unmarshal([]byte(`"`+strings.TrimSuffix(message, ",")), &decoded) != nil {
		return message
	}
	if dump, isDump := strings.CutPrefix(decoded, "variables "); isDump && json.Unmarshal([]byte(dump), &variables) == nil {
		indented, _ := json.MarshalIndent(steady(variables), "", " ") // it has just been decoded
		return string(indented)
	}
	return "> " + decoded
}

var resultLine = regexp.MustCompile(`^(ok|changed|skipping|failed|fatal): \[\w+|^RUNNING HANDLER \[.*\]|^\.\.\.ignoring|^FAILED - RETRYING`)

var linkSize = regexp.MustCompile(`"size": \d+,\s+("state": "link")`)

// withoutLinkSizes drops what only gives the length of a run's own folder.
func withoutLinkSizes(outcome string) string { return linkSize.ReplaceAllString(outcome, "$1") }

// byHost puts each host's lines together. When Ansible shows the end of one host's loop depends on timing, even with one fork.
func byHost(outcome string) (grouped string) {
	lines, host := map[string]string{}, ""
	for line := range strings.Lines(outcome) {
		if _, named, isResult := strings.Cut(resultLine.FindString(line), ": ["); isResult {
			host = named
		} else if strings.HasPrefix(line, "FAILED - RETRYING") {
			host = "any"
		}
		if strings.HasPrefix(line, "RUNNING HANDLER") {
			lines[""] += line
		} else {
			lines[host] += line
		}
	}
	for _, host := range slices.Sorted(maps.Keys(lines)) {
		grouped += lines[host]
	}
	return grouped
}

// unsteadyKeys differ from run to run, or are among the known differences in docs/compatibility.md.
const unsteadyKeys = "invocation exception warnings deprecations diff src atime mtime ctime inode dev version " +
	"failed_when_suppressed_exception stdout stderr stdout_lines stderr_lines"

// steady drops those keys from results, and from a failure all but the fact that it failed, since its wording is our own.
func steady(v any) any {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			steady(item)
		}
	case map[string]any:
		for key, item := range v {
			isDetail := v["failed"] == true && !slices.Contains([]string{"failed", "results", "item", "attempts"}, key)
			if steady(item); isDetail || slices.Contains(strings.Fields(unsteadyKeys), key) {
				delete(v, key)
			}
		}
	}
	return v
}

// filesIn describes everything below dir, a line for each.
func filesIn(dir string) (lines []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // a case need not have a folder
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		status, contents := info.Sys().(*syscall.Stat_t), ""
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path) // one that cannot be read shows in its mode
			contents = fmt.Sprintf("%d names %q", status.Nlink, data)
		} else {
			contents, _ = os.Readlink(path) // a folder has none
		}
		lines = append(lines, fmt.Sprintf("%s %s %d:%d %s", strings.TrimPrefix(path, dir), info.Mode(), status.Uid, status.Gid, contents))
		return nil
	})
	return lines
}
