package analysis

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/render"
)

const topFile = "top.sls"

// RootOf returns the folder of states that a file or folder belongs to: the nearest with a top file.
// If there is none, it guesses.
func RootOf(path string) (root string, isSure bool) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		root = filepath.Clean(path)
	} else {
		root = filepath.Dir(path)
	}
	for dir := root; ; dir = filepath.Join(dir, "..") {
		if exists(filepath.Join(dir, topFile)) {
			return dir, true
		} else if whole, err := filepath.Abs(dir); err != nil || whole == filepath.Dir(whole) {
			break
		}
	}
	if exists(filepath.Join(root, "init.sls")) {
		root = filepath.Join(root, "..")
	}
	return root, false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Below returns a path from the first of the roots that holds it.
func Below(roots []string, path string) (below string, found bool) {
	whole, _ := filepath.Abs(path) // without a working folder, no relative path can be read
	for _, root := range roots {
		root, _ = filepath.Abs(root)
		if below, err := filepath.Rel(root, whole); err == nil && filepath.IsLocal(below) {
			return filepath.ToSlash(below), true
		}
	}
	return "", false
}

// Path checks an sls file, or every one in a folder. A whole root, or its top file, stands for each host's highstate too.
func (c *Checker) Path(ctx context.Context, path string) error {
	below, _ := Below(c.roots.Folders[salt.BaseEnv], path)
	if below == "." || below == topFile {
		c.Highstates(ctx)
	}
	found := below == topFile
	for _, file := range c.listing().Files {
		name, isSLS := strings.CutSuffix(file, ".sls")
		inside, isInside := strings.CutPrefix(file, below+"/")
		source, _ := render.Find(c.roots, salt.BaseEnv, file)
		_, isOwn := Below([]string{path}, source)
		if !isSLS || file == topFile || (file != below && ((below != "." && !isInside) || !isOwn || holdsNoStates(inside))) {
			continue
		}
		found = true
		c.Alone(ctx, strings.ReplaceAll(strings.TrimSuffix(name, "/init"), "/", "."))
	}
	if !found {
		return fmt.Errorf("%s holds no Salt states; name a playbook or a plan by its file", path)
	}
	return ctx.Err()
}

// holdsNoStates reports whether a file is in a folder where formulas keep sls files of other kinds.
func holdsNoStates(file string) bool {
	folders := strings.Split(file, "/")
	return slices.ContainsFunc(folders[:len(folders)-1], func(folder string) bool {
		return slices.Contains([]string{"pillar", "reactor", "orch", "orchestrate"}, folder) || folder[0] == '_' || folder[0] == '.'
	})
}
