package lookup

import (
	"context"
	"fmt"

	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
)

// AllowLocalHint goes with everything that a rehearsal in a lab refuses.
const AllowLocalHint = "add --lab-allow-local to let the rehearsal act outside the lab"

type inventoryKey struct{}

// ForInventory marks the lookups under ctx as part of reading the inventory, which a rehearsal needs as it really is.
func ForInventory(ctx context.Context) context.Context {
	return context.WithValue(ctx, inventoryKey{}, true)
}

// mayAct refuses a lookup that would act outside the lab of a rehearsal. effect completes "it ...".
func (c *call) mayAct(name, effect string) error {
	if !c.isConfined || c.Context().Value(inventoryKey{}) != nil {
		return nil
	}
	refusal := fmt.Errorf("the lookup '%s' is %w in a rehearsal: it %s", name, templar.ErrRefused, effect)
	return diag.Errorf(diag.Pos{}, "%w", refusal).WithHint(AllowLocalHint)
}
