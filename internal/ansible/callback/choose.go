// Package callback passes a run's events to Python callback plugins.
package callback

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/external"
	"github.com/slipway-project/slipway/internal/ansible/lookup"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/diag"
)

// Choice divides a run's callbacks into Slipway's own and those that need Python.
type Choice struct {
	// Stdout names the native output, which is "null" if a plugin shows the run. Others are the enabled native ones.
	Stdout string
	Others []string
	// Plugins are in the order in which they hear of each event.
	Plugins []external.Callback
	// Skipped says why each of the remaining ones will not run.
	Skipped []string
}

// Choose finds the callback called stdout, and the enabled ones. With loadsOwn, it adds those of the project
// that enable themselves.
func Choose(p *project.Project, stdout string, enabled []string, loadsOwn bool) (Choice, error) {
	var c Choice
	if err := c.chooseStdout(p, stdout); err != nil {
		return c, err
	}
	if loadsOwn {
		files := slices.Clone(p.Python.Catalog.OwnFiles(plugins.Callback))
		slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(filepath.Base(a), filepath.Base(b)) })
		for _, file := range files {
			name := strings.TrimSuffix(filepath.Base(file), ".py")
			if name != plugins.RunnerCallback && (slices.Contains(enabled, name) || plugins.MayEnableItself(file)) {
				c.add(p, name, slices.Contains(enabled, name))
			}
		}
	}
	for _, name := range enabled {
		c.add(p, name, true)
	}
	return c, nil
}

func (c *Choice) chooseStdout(p *project.Project, name string) error {
	found, err := p.Python.Catalog.Locate(plugins.Callback, name)
	switch {
	case err != nil:
		return err
	case found.Name == "":
		return diag.Errorf(diag.Pos{}, "Invalid callback for stdout specified: %s", name).WithHint("%s", plugins.NotFound(plugins.Callback, name).Hint)
	case found.IsNative():
		c.Stdout = found.Name
		return nil
	}
	c.Stdout, c.Plugins = "null", []external.Callback{{Located: found, IsStdout: true}}
	return obstacle(p, found)
}

func (c *Choice) add(p *project.Project, name string, isEnabled bool) {
	found, err := p.Python.Catalog.Locate(plugins.Callback, name)
	switch {
	case err != nil:
	case found.Name == "":
		err = plugins.NotFound(plugins.Callback, name)
	case found.IsNative():
		c.Others = append(c.Others, found.Name)
	case slices.ContainsFunc(c.Plugins, func(known external.Callback) bool { return known.File == found.File }):
	default:
		if err = obstacle(p, found); err == nil {
			c.Plugins = append(c.Plugins, external.Callback{Located: found, IsEnabled: isEnabled})
		}
	}
	if err != nil {
		c.Skipped = append(c.Skipped, fmt.Sprintf("Skipping callback plugin '%s', unable to load: %v", name, err))
	}
}

func obstacle(p *project.Project, found plugins.Located) error {
	if p.Confined {
		return fmt.Errorf("the callback plugin '%s' is refused in a rehearsal, since it may report to the real world: %s", found.Name, lookup.AllowLocalHint)
	}
	return p.Python.CoreObstacle(plugins.Callback, found)
}
