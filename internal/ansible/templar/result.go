package templar

import (
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyliteral"
	"github.com/slipway-project/slipway/internal/value"
)

// settle makes a result plain data: it fails on anything undefined, and reads lazy mappings whole.
func settle(v value.Value) (value.Value, error) {
	settled, _, err := transformSpecial(v, settleLeaf)
	return settled, err
}

func settleLeaf(leaf value.Value) (value.Value, bool, error) {
	switch leaf := leaf.(type) {
	case *value.Undefined:
		return leaf, false, value.Defined(leaf)
	case *value.Template, filters.Vaulted:
		return value.Str(leaf), true, nil
	case *value.NamedTuple:
		settled, err := settle(leaf.Items)
		return settled, true, err
	case value.Mapping:
		whole, err := wholeOf(leaf)
		return whole, true, err
	}
	if text, isImport := jinja.PrintedBy(leaf); isImport {
		return value.Str(text), true, value.Defined(text)
	}
	return leaf, false, nil
}

// wholeOf reads a lazy mapping, leaving out the variables that use something undefined.
func wholeOf(m value.Mapping) (value.Value, error) {
	whole := value.NewDict(m.Len())
	_, isOneVariable := m.(partial)
	for _, key := range m.Keys() {
		item, _, err := m.Lookup(key)
		if err == nil {
			item, err = settle(item)
		}
		if err == nil {
			whole.Set(key, item)
		} else if isOneVariable || !jinja.IsUndefined(err) {
			return nil, err
		}
	}
	return whole, nil
}

// finishClassic is what the 2.18 rules do to each {{ }} result.
func finishClassic(v value.Value) (value.Value, error) {
	v, err := filters.Unroll(v)
	if err != nil {
		return nil, err
	}
	return settle(v)
}

func (e *Engine) drops(item value.Value) bool { return e.Modern && item == e.Omit }

// plainContainers gives data the shape that it has once stored: tuples are lists, and under the
// modern rules omit is gone.
func (e *Engine) plainContainers(v value.Value) (plain value.Value, changed bool) {
	switch given := v.(type) {
	case value.Tuple:
		plain, _ = e.plainContainers(value.NewList(given...))
		return plain, true
	case *value.List:
		var items []value.Value
		for i := value.PlainCount(given); i < len(given.Items); i++ {
			item, differs := e.plainContainers(given.Items[i])
			if !changed && (differs || e.drops(item)) {
				items, changed = slices.Clone(given.Items[:i]), true
			}
			if changed && !e.drops(item) {
				items = append(items, item)
			}
		}
		if changed {
			return value.NewList(items...), true
		}
	case *value.Dict:
		result := given
		for key, item := range given.From(value.PlainCount(given)) {
			item, differs := e.plainContainers(item)
			if result == given && (differs || e.drops(item)) {
				result = given.Copy()
			}
			if e.drops(item) {
				result.Delete(key)
			} else if differs {
				result.Set(key, item)
			}
		}
		return result, result != given
	}
	return v, false
}

// storable refuses what the modern rules do not let a template return.
func storable(v value.Value) error {
	_, _, err := transformSpecial(v, func(leaf value.Value) (value.Value, bool, error) {
		switch leaf.(type) {
		case nil, bool, int64, *big.Int, float64, string, value.Text, value.Bytes, value.Time, *value.Set:
			return leaf, false, nil
		}
		cause := value.Errorf("AnsibleVariableTypeError", "Type '%s' is unsupported for variable storage.", value.TypeName(leaf))
		err := diag.Errorf(diag.Pos{}, "%w", cause)
		switch leaf.(type) {
		case value.Range:
			err.Hint = "add '| list'"
		case *value.Undefined:
			err.Hint = "give the inline if an else"
		}
		return nil, false, err
	})
	return err
}

// concatenate joins pieces as text, in which None is nothing.
func concatenate(pieces []value.Value) string {
	if len(pieces) == 1 && pieces[0] != nil {
		return value.Str(pieces[0])
	}
	texts := make([]string, 0, len(pieces))
	for _, piece := range pieces {
		if piece != nil {
			texts = append(texts, value.Str(piece))
		}
	}
	return strings.Join(texts, "")
}

// joinClassic gives text, unless that text spells a Python list, dict or boolean.
func joinClassic(pieces []value.Value, keepText bool) value.Value {
	if len(pieces) == 1 && !keepText {
		switch piece := pieces[0].(type) {
		case value.Verbatim, bool:
			return piece
		case *value.List, *value.Dict:
			if read, isKnown := asIfReadBack(piece); isKnown {
				return read
			}
		}
	}
	text := concatenate(pieces)
	if !keepText && (strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") || text == "True" || text == "False") {
		if v, ok := pyliteral.Eval(pythonNames(text)); ok {
			return filters.InSetOrder(v)
		}
	}
	return text
}

// nameOrSkipped matches JSON's three names, and the strings and comments in which they do not count.
var nameOrSkipped = regexp.MustCompile(`(?s)"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|#[^\n]*|\b(true|false|null)\b`)

// pythonNames respells true, false and null, so that JSON is read as data too.
func pythonNames(text string) string {
	if !strings.Contains(text, "true") && !strings.Contains(text, "false") && !strings.Contains(text, "null") {
		return text
	}
	return nameOrSkipped.ReplaceAllStringFunc(text, func(match string) string {
		if i := slices.Index([]string{"true", "false", "null"}, match); i >= 0 {
			return [...]string{"True", "False", "None"}[i]
		}
		return match
	})
}

// asIfReadBack returns what writing v out and reading it back would give, if that is known without doing so.
func asIfReadBack(v value.Value) (read value.Value, isKnown bool) {
	isKnown = true
	read, _, err := transformSpecial(v, func(leaf value.Value) (value.Value, bool, error) {
		switch leaf := leaf.(type) {
		case nil, bool, int64, *big.Int, string, value.Bytes:
		case value.Verbatim:
			return leaf.Text(), true, nil
		case float64:
			isKnown = isKnown && !math.IsNaN(leaf) && !math.IsInf(leaf, 0)
		default:
			isKnown = false
		}
		return leaf, false, nil
	})
	return read, isKnown && err == nil
}

// joinNative keeps a lone value's type, and reads any text that spells a Python literal.
func joinNative(pieces []value.Value) value.Value {
	if len(pieces) == 0 {
		return nil
	}
	_, isText := value.AsString(pieces[0])
	if _, isVerbatim := pieces[0].(value.Verbatim); len(pieces) == 1 && (isVerbatim || !isText) {
		return pieces[0]
	}
	var out strings.Builder
	for _, piece := range pieces {
		out.WriteString(value.Str(piece))
	}
	text := out.String()
	if v, ok := pyliteral.Eval(text); ok && text[0] != ' ' && text[0] != '\t' {
		if inner, isText := v.(string); isText {
			return text[:1] + inner + text[:1]
		}
		return filters.InSetOrder(v)
	}
	return text
}

// joinModern keeps a lone value's type, and never reads text as data. None counts as no output.
func (e *Engine) joinModern(pieces []value.Value) (value.Value, error) {
	pieces = slices.DeleteFunc(pieces, func(piece value.Value) bool { return piece == nil })
	switch len(pieces) {
	case 0:
		return nil, nil
	case 1:
		return pieces[0], nil
	}
	return e.modernText(pieces)
}

func (e *Engine) modernText(pieces []value.Value) (string, error) {
	texts := make([]string, 0, len(pieces))
	for _, piece := range pieces {
		piece, _, err := transform(piece, func(leaf value.Value) (value.Value, bool, error) {
			if _, isGroup := leaf.(*value.NamedTuple); isGroup {
				return leaf, false, value.DeepDefined(leaf) // unlike other tuples, printed in round brackets
			}
			return settleLeaf(leaf)
		})
		if piece, _ = e.plainContainers(piece); err != nil {
			return "", err
		} else if piece != nil && piece != e.Omit {
			texts = append(texts, value.Str(piece))
		}
	}
	return value.JoinText(texts, "")
}

// modernResult is what leaves a template under the modern rules. On its way into another template,
// it keeps its undefined parts and its type; only lazy mappings, which belong to this scope, are read.
func (e *Engine) modernResult(v value.Value, intermediate bool) (result value.Value, err error) {
	if intermediate {
		result, _, err = transform(v, func(leaf value.Value) (value.Value, bool, error) {
			if _, isLazy := leaf.(value.Mapping); isLazy {
				return settleLeaf(leaf)
			}
			return leaf, false, nil
		})
		return result, err
	}
	if result, err = settle(v); err != nil {
		return nil, err
	}
	result, _ = e.plainContainers(result)
	return result, storable(result)
}

// storedResult is modernResult for a value that is to be kept, in which a vault's text stays known as such.
func (e *Engine) storedResult(v value.Value) (value.Value, error) {
	result, _, err := transformSpecial(v, func(leaf value.Value) (value.Value, bool, error) {
		if _, isVaulted := leaf.(filters.Vaulted); isVaulted {
			return leaf, false, nil
		}
		return settleLeaf(leaf)
	})
	if err != nil {
		return nil, err
	}
	result, _ = e.plainContainers(result)
	return result, storable(result)
}
