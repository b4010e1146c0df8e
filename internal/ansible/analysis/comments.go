package analysis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/diag"
)

var (
	commentedEntry = regexp.MustCompile(`^[\s#]*([A-Za-z_]\w*):(?:\s|$)`)
	commentedPair  = regexp.MustCompile(`[\s"']([A-Za-z_]\w*)=`)
)

// offeredNames returns the variables that comments offer to the user, as "# port: 80" and "# run with -e port=80" do.
func (a *analysis) offeredNames() map[string]bool {
	offered := map[string]bool{}
	for _, path := range slices.Concat(a.Files.Loaded(), a.Sources) {
		if !datafile.IsFile(path) {
			continue
		}
		for _, line := range diag.SourceLines(path) {
			comment, isComment := strings.CutPrefix(strings.TrimLeft(line, " \t"), "#")
			if !isComment {
				continue
			}
			// An indented one is more likely a task's keyword or a module's option.
			if entry := commentedEntry.FindStringSubmatch(comment); entry != nil && line[0] == '#' && !strings.HasPrefix(comment, "   ") {
				offered[entry[1]] = true
			}
			if strings.Contains(comment, "=") {
				for _, pair := range commentedPair.FindAllStringSubmatch(comment, -1) {
					offered[pair[1]] = true
				}
			}
		}
	}
	return offered
}
