package compile

import (
	"cmp"
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

// lastOrder is how far beyond all others "order: last" is.
const lastOrder = 1_000_000

// Chunks returns the calls that a run makes, in their order, as state.show_lowstate lists them:
// with extensions and exclusions applied, and the requisites' _in forms turned around.
func (h *Highstate) Chunks() ([]*salt.Chunk, error) {
	final := h.clone()
	if mistakes := final.extend(h.extensions, true); mistakes != nil {
		return nil, mistakes
	} else if mistakes := final.turnRequisites(); mistakes != nil {
		return nil, mistakes
	}
	final.declarations = slices.DeleteFunc(final.declarations, final.excludes)
	return final.DeclaredChunks()
}

// DeclaredChunks is Chunks with none of those steps, which is what state.show_low_sls lists.
func (h *Highstate) DeclaredChunks() ([]*salt.Chunk, error) {
	var chunks []*salt.Chunk
	var mistakes diag.List
	for _, d := range h.declarations {
		for _, s := range d.states {
			more, err := chunksOf(d, s)
			if chunks = append(chunks, more...); err != nil {
				mistakes = append(mistakes, err)
			}
		}
	}
	sortChunks(chunks)
	return chunks, joined(mistakes)
}

// Low returns a chunk as state.show_lowstate shows it.
func Low(c *salt.Chunk) *value.Dict {
	low := value.DictOf("state", c.State, "name", c.Name, "__sls__", c.SLS, "__env__", c.Env, "__id__", c.ID)
	low.Update(c.Args)
	low.Set("fun", c.Function)
	low.Ordered = true
	return low
}

// chunksOf returns a state's chunk, or one for each of its names.
func chunksOf(d *declaration, s *state) (chunks []*salt.Chunk, _ error) {
	model := salt.Chunk{ID: d.id, SLS: d.sls, Env: d.env, State: s.module, Name: d.id, Args: &value.Dict{}, Pos: d.pos}
	var names []value.Value
	for _, item := range s.items {
		if isFunction(item) {
			model.Function = value.Str(item)
		}
		arguments, _ := item.(*value.Dict)
		for key, v := range arguments.All() {
			switch key {
			case "names":
				items, isList := value.AsSlice(v)
				if !isList {
					return nil, verifyArgument(d, "names", v)[0]
				}
				for _, name := range items {
					if !data.Has(names, name) {
						names = append(names, name)
					}
				}
			case "name":
				if model.Name = v; !isFunction(v) {
					model.Name = d.id
				}
			default:
				setArgument(&model, key, v)
			}
		}
	}
	if model.Function == "" {
		return nil, nil
	} else if names == nil {
		model.Args = data.CopyWithAliases(model.Args).(*value.Dict)
		return []*salt.Chunk{&model}, nil
	}
	for i, name := range names {
		chunk := model
		chunk.Name, chunk.Args = name, model.Args.Copy()
		if err := applyOwnArguments(&chunk); err != nil {
			return nil, err
		}
		chunk.Args.Set("name_order", i+1)
		chunk.Args = data.CopyWithAliases(chunk.Args).(*value.Dict)
		chunks = append(chunks, &chunk)
	}
	return chunks, nil
}

func setArgument(c *salt.Chunk, key, v value.Value) {
	switch key {
	case "state", "fun": // Salt keeps these keys for the module and the function
	case "name":
		c.Name = v
	case "__env__":
		c.Env = value.Str(v)
	default:
		c.Args.Set(key, v)
	}
}

// applyOwnArguments reads an item of "names" that maps the name to arguments of its own.
func applyOwnArguments(c *salt.Chunk) error {
	name, own, hasOwn := argumentOf(c.Name)
	if !hasOwn {
		return nil
	}
	c.Name = c.Name.(*value.Dict).Keys()[0]
	items, ok := value.AsSlice(own)
	for _, item := range items {
		arguments, isDict := item.(*value.Dict)
		ok = ok && isDict
		for key, v := range arguments.All() {
			setArgument(c, key, v)
		}
	}
	if !ok {
		return diag.Errorf(c.Pos, "the arguments of the name '%s' in state '%s' in SLS '%s' need to be formed as a list", name, c.ID, c.SLS).
			WithHint("start each with a dash, as in '- mode: 644'")
	}
	return nil
}

// sortChunks turns each chunk's order into a number, and sorts by that and then by what it calls.
func sortChunks(chunks []*salt.Chunk) {
	unordered := int64(1)
	for _, c := range chunks {
		if order, isInt := value.AsInt(c.Args.Get("order")); isInt && order >= unordered {
			unordered = order + 100
		}
	}
	for _, c := range chunks {
		c.Args.Set("order", orderOf(c.Args, unordered))
	}
	slices.SortStableFunc(chunks, func(a, b *salt.Chunk) int {
		first, _ := value.AsFloat(a.Args.Get("order"))
		second, _ := value.AsFloat(b.Args.Get("order"))
		if first != second {
			return cmp.Compare(first, second)
		}
		return cmp.Compare(a.State+value.Str(a.Name)+a.Function, b.State+value.Str(b.Name)+b.Function)
	})
}

func orderOf(args *value.Dict, unordered int64) value.Value {
	order, given := args.Find("order")
	switch {
	case !given:
		return unordered
	case order == "last":
		order = unordered + lastOrder
	case order == "first":
		order = int64(0)
	case !value.IsNumber(order):
		order = unordered
	}
	if position, isName := args.Delete("name_order"); isName {
		whole, _ := value.AsFloat(order)
		fraction, _ := value.AsFloat(position)
		order = whole + fraction/10000
	}
	if number, _ := value.AsFloat(order); number < 0 {
		order, _ = value.Binary("+", unordered+lastOrder, order) // of two numbers
	}
	return order
}
