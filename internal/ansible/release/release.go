// Package release works out which release of ansible-core a project is written for, and so whose rules it needs.
package release

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/python"
)

// A release of ansible-core is known here by its minor number: 18 is 2.18.
const (
	oldestRules = int(rules.Oldest)
	newestRules = int(rules.Newest)
	// lastMinor ends a range that has no upper bound.
	lastMinor = 99
)

// Choice is the rules to follow, and the reason.
type Choice struct {
	// Rules is one of rules.Names.
	Rules string
	// Why completes "because ...".
	Why string
	// IsTooNew is set if the project's release is newer than any whose rules Slipway knows.
	IsTooNew bool
}

// Choose follows what the project declares, then the installed ansible-core, and otherwise the oldest rules.
// The project is sought at and above each of dirs in turn. interpreter is the Python that the user has named, if any.
func Choose(ctx context.Context, dirs []string, interpreter string) (Choice, error) {
	declared, err := findDeclaration(dirs)
	if err != nil {
		return Choice{}, err
	}
	if declared != nil && len(declared.minors) == 1 {
		return choice(declared.minors[0], declared.String()), nil
	}
	core, isInstalled := findInstalled(ctx, interpreter)
	switch {
	case declared == nil && isInstalled:
		return choice(core.minor, fmt.Sprintf("ansible-core %s is installed in %s", core.version, core.folder)), nil
	case declared == nil:
		return choice(oldestRules, "the project declares no release and none is installed"), nil
	case !isInstalled:
		return choice(nearest(declared.minors, oldestRules), declared.String()), nil
	case slices.Contains(declared.minors, core.minor):
		return choice(core.minor, fmt.Sprintf("%s and ansible-core %s is installed", declared, core.version)), nil
	}
	why := fmt.Sprintf("%s, which the installed ansible-core %s does not fit", declared, core.version)
	return choice(nearest(declared.minors, core.minor), why), nil
}

func choice(minor int, why string) Choice {
	c := Choice{Rules: fmt.Sprintf("2.%d", min(max(minor, oldestRules), newestRules)), Why: why, IsTooNew: minor > newestRules}
	if c.IsTooNew {
		c.Why += ", and Slipway knows no newer rules"
	}
	return c
}

// nearest returns the minor that is closest to wanted, and the older of two that are equally close.
func nearest(minors []int, wanted int) int {
	distance := func(minor int) int { return max(minor-wanted, wanted-minor) }
	return slices.MinFunc(minors, func(a, b int) int { return distance(a) - distance(b) })
}

// installed is an ansible-core on this machine.
type installed struct {
	folder, version string
	minor           int
}

var versionLine = regexp.MustCompile(`(?m)^__version__ = ['"](2\.(\d+)[\w.+]*)['"]`)

func findInstalled(ctx context.Context, interpreter string) (installed, bool) {
	candidates := append(python.Behind("ansible-playbook", "ansible"), "python3")
	if interpreter != "" {
		candidates = slices.Insert(candidates, 0, interpreter)
	}
	for _, candidate := range candidates {
		folder := python.PackageFolder(ctx, candidate, "ansible")
		if folder == "" {
			continue
		}
		text, _ := os.ReadFile(filepath.Join(folder, "release.py")) // without it, the folder is no ansible-core
		if match := versionLine.FindSubmatch(text); match != nil {
			minor, _ := strconv.Atoi(string(match[2]))
			return installed{folder, string(match[1]), minor}, true
		}
	}
	return installed{}, false
}

// unreadable explains why Slipway minds a mistake in a file that Ansible never reads.
func unreadable(pos diag.Pos, err error) error {
	cause := diag.At(pos, err)
	return diag.Errorf(diag.Pos{}, "cannot tell which release of Ansible the project declares: %w", cause).
		WithHint("correct the file, or choose the rules with --compat, SLIPWAY_COMPAT or 'compat' under [slipway] in ansible.cfg")
}
