package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/external"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

var errInertLookup = errors.New("a check runs no lookup that may have side effects")

// IsInertRefusal reports whether err only says that an inert project would not run something.
func IsInertRefusal(err error) bool {
	return errors.Is(err, errInertLookup) || errors.Is(err, external.ErrInert)
}

// onlyReading refuses each lookup that is not known to do nothing but read.
func onlyReading(run templar.Lookup) templar.Lookup {
	harmless := strings.Fields("list items flattened indexed_items dict nested cartesian together subelements sequence vars varnames " +
		"inventory_hostnames config env file unvault fileglob first_found template ini csvfile")
	return func(s *templar.Scope, name string, terms []value.Value, options *value.Dict) (value.Value, error) {
		if !slices.Contains(harmless, module.ShortName(name)) {
			return nil, fmt.Errorf("%w, such as '%s'", errInertLookup, name)
		}
		return run(s, name, terms, options)
	}
}

// InertCopy returns a silent, inert project with the same inventory and extra variables.
// Nothing that it reads, loads or remembers reaches p.
func (p *Project) InertCopy() *Project {
	twin := &Project{Options: p.Options, Files: p.Files.Aside()}
	twin.Inert, twin.Ledger, twin.Warn, twin.Note = true, nil, twin.Files.Warn, twin.Files.Warn
	twin.assemble(p.Python)
	twin.Vars.Extra, twin.Vars.Options, twin.Vars.Cache.Dir = p.Vars.Extra, p.Vars.Options, p.Vars.Cache.Dir
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) { twin.Vars.SetInventory(inv.Copy(), p.Vars.SourceDirs()) })
	return twin
}
