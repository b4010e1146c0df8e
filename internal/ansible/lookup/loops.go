package lookup

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/value"
)

// flatten opens up lists to the given depth; a negative one has no end.
func flatten(items []value.Value, depth int) (flat []value.Value) {
	for _, item := range items {
		if inner, isList := value.AsSlice(item); isList && depth != 0 {
			flat = append(flat, flatten(inner, depth-1)...)
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}

// flattened opens up lists at every depth. A list ends early at the word None or null, which is how an old
// release wrote something undefined.
func (c *call) flattened(terms []value.Value) (flat []value.Value) {
	for _, term := range terms {
		for list, isList := term.(*value.List); isList && len(list.Items) == 1; list, isList = term.(*value.List) {
			term = list.Items[0]
		}
		if word, _ := value.AsString(term); word == "None" || word == "null" {
			break
		}
		_, isTuple := term.(value.Tuple)
		if inner, isList := value.AsSlice(term); isList && (!isTuple || !c.Engine().Modern) {
			flat = append(flat, c.flattened(inner)...)
		} else {
			flat = append(flat, term)
		}
	}
	return flat
}

// listOf takes anything but a list as a list of one.
func listOf(v value.Value) []value.Value { return flatten([]value.Value{v}, 1) }

func indexedItems(c *call) ([]value.Value, error) {
	items := flatten(c.terms, 1)
	for i, item := range items {
		items[i] = value.Tuple{int64(i), item}
	}
	return items, nil
}

func dict(c *call) (pairs []value.Value, err error) {
	for _, term := range c.terms {
		d, isDict := term.(*value.Dict)
		if !isDict {
			return nil, errors.New("with_dict expects a dict")
		}
		for key, v := range d.All() {
			pairs = append(pairs, value.DictOf("key", key, "value", v))
		}
	}
	return pairs, nil
}

// column gives the items of one term of nested or together. Before 2.19, a text or a number is a list of one.
func (c *call) column(term value.Value) ([]value.Value, error) {
	if _, isDict := term.(*value.Dict); isDict || c.Engine().Modern {
		return value.Items(term)
	}
	return listOf(term), nil
}

// nested is cartesian, but with several terms it opens up the lists in each row once more.
func nested(c *call) ([]value.Value, error) {
	rows, err := cartesian(c)
	if len(c.terms) > 1 {
		for i, row := range rows {
			rows[i] = value.NewList(flatten(listOf(row), 1)...)
		}
	}
	return rows, err
}

func cartesian(c *call) ([]value.Value, error) {
	if len(c.terms) == 0 {
		return nil, errors.New("with_nested requires at least one element in the nested list")
	}
	rows := []value.Value{value.NewList()}
	for _, term := range c.terms {
		choices, err := c.column(term)
		if err != nil {
			return nil, err
		}
		if err := value.CheckListSize(len(rows), len(choices)); err != nil {
			return nil, err
		}
		var longer []value.Value
		for _, row := range rows {
			for _, choice := range choices {
				longer = append(longer, value.NewList(flatten([]value.Value{row, choice}, 1)...))
			}
		}
		rows = longer
	}
	return rows, nil
}

func together(c *call) (rows []value.Value, err error) {
	if len(c.terms) == 0 {
		return nil, errors.New("with_together requires at least one element in each list")
	}
	columns, longest := make([][]value.Value, len(c.terms)), 0
	for i, term := range c.terms {
		if columns[i], err = c.column(term); err != nil {
			return nil, err
		}
		longest = max(longest, len(columns[i]))
	}
	for n := range longest {
		row := make([]value.Value, len(columns))
		for i, column := range columns {
			if n < len(column) {
				row[i] = column[n]
			}
		}
		rows = append(rows, value.NewList(flatten(row, 1)...))
	}
	return rows, nil
}

func subelements(c *call) (pairs []value.Value, err error) {
	if len(c.terms) < 2 || len(c.terms) > 3 {
		return nil, errors.New("subelements lookup expects a list of two or three items")
	}
	parents, isList := value.AsSlice(c.terms[0])
	path, isText := value.AsString(c.terms[1])
	byName, isDict := c.terms[0].(*value.Dict)
	if !isText || (!isList && !isDict) {
		return nil, errors.New("subelements lookup expects a dictionary or a list of them: first a dict or a list, second a string pointing to the subkey")
	}
	if value.Truthy(byName.Get("skipped")) {
		return nil, nil
	}
	for _, parent := range byName.All() {
		parents = append(parents, parent)
	}
	flags, hasFlags := c.terms[len(c.terms)-1].(*value.Dict)
	if len(c.terms) == 3 && !hasFlags {
		return nil, errors.New("subelements lookup: the optional third item must be a dict with flags ['skip_missing']")
	}
	skipMissing, _ := module.ToBool(flags.Get("skip_missing"))
	for _, parent := range parents {
		fields, isDict := parent.(*value.Dict)
		if !isDict {
			return nil, fmt.Errorf("subelements lookup expects a dictionary, got '%s'", value.Str(parent))
		}
		if value.Truthy(fields.Get("skipped")) {
			continue
		}
		rest, children, err := takeList(fields, strings.Split(path, "."), skipMissing)
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			pairs = append(pairs, value.Tuple{rest, child})
		}
	}
	return pairs, nil
}

// takeList returns the list at path, and a copy of fields without it.
func takeList(fields *value.Dict, path []string, skipMissing bool) (rest *value.Dict, list []value.Value, err error) {
	rest = fields.Copy()
	v, found := fields.Find(path[0])
	inner, isDict := v.(*value.Dict)
	list, isList := value.AsSlice(v)
	switch {
	case skipMissing && (!found || (len(path) > 1 && !isDict)):
		return rest, nil, nil
	case !found:
		return nil, nil, fmt.Errorf("could not find '%s' key in iterated item '%s'", path[0], value.Repr(fields))
	case len(path) == 1 && !isList:
		return nil, nil, fmt.Errorf("the key %s should point to a list, got '%s'", path[0], value.Str(v))
	case len(path) == 1:
		rest.Delete(path[0])
	case !isDict:
		return nil, nil, fmt.Errorf("the key %s should point to a dictionary, got '%s'", path[0], value.Str(v))
	default:
		inner, list, err = takeList(inner, path[1:], skipMissing)
		rest.Set(path[0], inner)
	}
	return rest, list, err
}

func randomChoice(c *call) ([]value.Value, error) {
	if len(c.terms) == 0 {
		return nil, nil
	}
	return []value.Value{c.terms[rand.IntN(len(c.terms))]}, nil
}

// shortSequence is [start-]end[/stride][:format].
var shortSequence = regexp.MustCompile(`(?i)^(?:(0?x?[0-9a-f]+)-)?(0?x?[0-9a-f]+)(?:/(0?x?[0-9a-f]+))?(?::(.+))?$`)

func sequence(c *call) ([]value.Value, error) {
	if len(c.terms) == 0 && c.options.Len() > 0 && c.Engine().Release.Has(rules.SequenceOfOptions) {
		return c.count()
	}
	return c.gather(func(term string) ([]value.Value, error) {
		if parts := shortSequence.FindStringSubmatch(term); parts != nil {
			inner := &call{c.Scope, c.config, c.terms, c.options.Copy(), c.guard}
			for i, name := range []string{"start", "end", "stride", "format"} {
				if parts[i+1] != "" {
					inner.options.Set(name, parts[i+1])
				}
			}
			return inner.count()
		}
		stray, inner, err := c.withInline(term, "start end count stride format")
		if inner != nil && (err != nil || stray != "") {
			unknown := slices.DeleteFunc(inner.options.Names(), func(name string) bool { return strings.Contains("start end count stride format", name) })
			err = fmt.Errorf("unrecognized arguments to with_sequence: %s", value.Repr(value.StringList(append(unknown, strings.Fields(stray)...))))
		}
		if err != nil {
			return nil, err
		}
		return inner.count()
	})
}

func (c *call) count() (items []value.Value, err error) {
	start, errStart := c.integer("start", 1)
	end, errEnd := c.integer("end", 0)
	count, errCount := c.integer("count", 0)
	stride, errStride := c.integer("stride", 1)
	format, hasEnd, hasCount := c.text("format", "%d"), c.options.Get("end") != nil, c.options.Get("count") != nil
	switch err = errors.Join(errStart, errEnd, errCount, errStride); {
	case err != nil:
		return nil, err
	case !hasEnd && !hasCount:
		return nil, errors.New("must specify count or end in with_sequence")
	case hasEnd && hasCount:
		return nil, errors.New("can't specify both count and end in with_sequence")
	case strings.Count(format, "%") != 1:
		return nil, fmt.Errorf("bad formatting string: %s", format)
	case stride == 0 || (hasCount && count == 0):
		return nil, nil
	case hasCount:
		end = start + count*stride - 1
	}
	if stride > 0 && end < start {
		return nil, errors.New("to count backwards make stride negative")
	} else if stride < 0 && end > start {
		return nil, errors.New("to count forward don't make stride negative")
	}
	steps := (end-start)/stride + 1
	if err := value.CheckListSize(int(steps), 1); err != nil {
		return nil, err
	}
	for i := range steps {
		text, err := value.Percent(format, start+i*stride)
		if err != nil {
			return nil, fmt.Errorf("problem formatting %d with %s", start+i*stride, value.Repr(format))
		}
		items = append(items, text)
	}
	return items, nil
}
