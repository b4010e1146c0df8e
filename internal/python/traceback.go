package python

import (
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

var framePattern = regexp.MustCompile(`(?m)^  File "(/[^"\n]*)", line (\d+).*\n(?:    .*\n)*(\S.*)?`)

// WithRaiseSite adds, as a hint, the last line of the user's own code that a traceback names.
// Code that is installed with Python counts as the user's only in a folder called pluginFolder.
func WithRaiseSite(err error, traceback, pluginFolder string) error {
	var site, exception string
	for _, frame := range framePattern.FindAllStringSubmatch(traceback, -1) {
		if !strings.Contains(frame[1], "/lib/python") || strings.Contains(frame[1], "/"+pluginFolder+"/") {
			site = frame[1] + ":" + frame[2]
		}
		exception = frame[3]
	}
	if site == "" {
		return err
	}
	return diag.Errorf(diag.Pos{}, "%w", err).WithHint("%s raised %s", site, exception)
}
