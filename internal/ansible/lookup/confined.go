package lookup

import (
	"context"
	"fmt"

	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
)

// AllowLocalHint goes with everything that a rehearsal in a lab refuses.
const AllowLocalHint = "add --lab-allow-local to let the rehearsal act outside the lab"

type inventoryKey struct{}

// ForInventory marks the lookups under ctx as part of reading the inventory, which a rehearsal needs as it really is.
func ForInventory(ctx context.Context) context.Context {
	return context.WithValue(ctx, inventoryKey{}, true)
}

// Guard watches over lookups. Either of its fields may be nil.
type Guard struct {
	// Refuse is asked about a lookup that would act on the real world. effect completes "it ...".
	Refuse func(name, effect string) error
	// Reading hears of each environment variable that is read.
	Reading func(variable string)
}

func (c *call) mayAct(name, effect string) error {
	if c.guard.Refuse == nil || c.Context().Value(inventoryKey{}) != nil {
		return nil
	}
	return c.guard.Refuse(name, effect)
}

// RefuseInPlan is a Guard's Refuse for a plan, which changes nothing.
func RefuseInPlan(name, effect string) error {
	return fmt.Errorf("%w: %w", templar.ErrRefused, &engine.UnknownError{Reason: fmt.Sprintf("its lookup '%s' %s", name, effect)})
}

// RefuseInLab is a Guard's Refuse for a rehearsal that must stay in its lab.
func RefuseInLab(name, effect string) error {
	refusal := fmt.Errorf("the lookup '%s' is %w in a rehearsal: it %s", name, templar.ErrRefused, effect)
	return diag.Errorf(diag.Pos{}, "%w", refusal).WithHint(AllowLocalHint)
}
