package reclass

import (
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// fold merges what several files set on one key.
func (r *resolver) fold(layers []*cell) (*cell, *failure) {
	var result, previous, constant *cell
	var overwritten *failure
	for i, layer := range layers {
		next, failed := r.shape(layer)
		switch {
		case failed == nil:
		case failed.missing && !failed.reported && r.IgnoreOverwrittenReferences && i < len(layers)-1 && (result == nil || result.kind == scalarCell):
			if next, overwritten = (&cell{static: true}), failed; !r.quiet {
				r.warn(fmt.Sprintf("%s: the reference in '%s' leads nowhere, but a later value overwrites it", layer.pos, value.Str(layer.literal)))
			}
		default:
			return nil, failed
		}
		if layer.kind == textCell || layer.kind == aliasCell {
			next = borrowed(next)
		}
		switch {
		case constant != nil && r.StrictConstants:
			return nil, r.mistake(diag.Errorf(layer.pos, "a constant is changed").WithHint("it was made constant at %s", constant.pos))
		case constant != nil:
			continue
		case result == nil || layer.replace || (result.kind == scalarCell && result.literal == nil):
			result = next
		default:
			merged := r.combine(result, next)
			if merged == nil {
				return nil, r.mistake(diag.Errorf(layer.pos, "%s cannot be merged over %s", describe(next), describe(result)).
					WithHint("the earlier value is at %s; put '%s' before the key to replace it", previous.pos, r.OverridePrefix))
			}
			if result = merged; len(merged.parts) > maxSize {
				return nil, r.abandon(tooLarge(layer.pos))
			}
		}
		if previous = layer; layer.constant {
			constant = layer
		}
	}
	if overwritten != nil && result.kind != scalarCell {
		return nil, overwritten // it might have added to the dict or list
	}
	return result, nil
}

// borrowed returns a referenced dict as plain data: its ~ and = have done their work where they stand.
func borrowed(c *cell) *cell {
	if c.kind != dictCell {
		return c
	}
	plain := c.clone()
	plain.replace, plain.constant, plain.shared, plain.parts = false, false, false, make([]*cell, len(c.parts))
	for i, part := range c.parts {
		plain.parts[i] = &cell{kind: aliasCell, static: part.static, pos: part.pos, parts: []*cell{part}}
	}
	return plain
}

// combine merges two shapes, or returns nil if their types clash.
func (r *resolver) combine(under, over *cell) *cell {
	switch {
	case under.kind == dictCell && over.kind == dictCell:
		merged := &cell{static: under.static && over.static, pos: over.pos}
		r.mergeDicts(merged, r.withPrefixesRead(under), r.withPrefixesRead(over))
		return merged
	case over.kind == listCell && (under.kind == listCell || (under.kind == scalarCell && r.ListOverScalar)):
		first := under.parts
		if under.kind == scalarCell {
			first = []*cell{under}
		}
		return &cell{kind: listCell, static: under.static && over.static, pos: over.pos, parts: slices.Concat(first, over.parts)}
	case over.kind == dictCell && under.kind == scalarCell && r.DictOverScalar:
		return over
	case over.kind != scalarCell:
		return nil
	case under.kind == scalarCell, over.literal == nil && r.NoneOverrides,
		under.kind == dictCell && r.ScalarOverDict, under.kind == listCell && r.ScalarOverList:
		return over
	}
	return nil
}
