package compile

import (
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// verify checks the form of a state's items.
func (h *Highstate) verify(d *declaration, s *state) diag.List {
	var r report
	functions := 0
	for _, item := range s.items {
		key, v, isArgument := argumentOf(item)
		if function, isText := value.AsString(item); isText {
			if functions++; strings.Contains(strings.TrimSpace(function), " ") {
				r.fail(d.pos, "The function \"%s\" in state \"%s\" in SLS \"%s\" has whitespace, a function with whitespace is not "+
					"supported, perhaps this is an argument that is missing a \":\"", function, d.id, d.sls)
			}
		} else if isArgument {
			r.mistakes = append(r.mistakes, verifyArgument(d, key, v)...)
			if isOneOf(key, "require watch prereq onchanges") && item.(*value.Dict).Len() > 1 {
				r.fail(d.pos, "Multiple dictionaries defined in argument of state '%s' in SLS '%s'", d.id, d.sls)
			}
		}
	}
	if functions > 1 {
		r.fail(d.pos, "Too many functions declared in state '%s' in SLS '%s'", s.module, d.sls).
			hint("an argument needs a colon and a space after its name")
	} else if functions == 0 && (s.module == "require" || s.module == "watch") {
		h.warn(diag.Errorf(d.pos, "'%s' in state '%s' in SLS '%s' is not inside a state, so it has no effect", s.module, d.id, d.sls))
	} else if functions == 0 {
		r.fail(d.pos, "No function declared in state '%s' in SLS '%s'", s.module, d.sls).
			hint("write it as '%s.FUNCTION'", s.module)
	}
	return r.mistakes
}

func verifyArgument(d *declaration, key string, v value.Value) diag.List {
	var r report
	items, isList := value.AsSlice(v)
	switch {
	case key == "names" && !isList:
		r.fail(d.pos, "The 'names' argument in state '%s' in SLS '%s' needs to be formed as a list", d.id, d.sls)
	case !isOneOf(key, "require watch prereq onchanges"):
	case !isList:
		r.fail(d.pos, "The %s statement in state '%s' in SLS '%s' needs to be formed as a list", key, d.id, d.sls)
	default:
		for _, item := range items {
			module, name, ok := argumentOf(item)
			if _, isID := value.AsString(item); !isID && !ok {
				r.fail(d.pos, "Requisite declaration %s in SLS %s is not formed as a single key dictionary", value.Str(item), d.sls)
			} else if before, _, dotted := strings.Cut(module, "."); dotted {
				r.fail(d.pos, "Invalid requisite type '%s' in state '%s', in SLS '%s'. Requisite types must not contain dots, did you mean '%s'?",
					module, d.id, d.sls, before)
			} else if value.Hashable(name) != nil {
				r.fail(d.pos, "Illegal requisite \"%s\", please check your syntax.\n", value.Str(name))
			}
		}
	}
	return r.mistakes
}
