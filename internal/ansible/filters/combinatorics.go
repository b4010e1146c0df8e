package filters

import (
	"math/big"
	"slices"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyrandom"
	"github.com/slipway-project/slipway/internal/value"
)

func combinatoricFilters() table {
	return table{
		"zip": zip, "zip_longest": zipLongest, "product": product,
		"permutations": selections(true), "combinations": selections(false), "random": random, "shuffle": shuffle,
	}
}

// columns returns the items of each positional argument, with the fewest and the most that any has.
func columns(c *jinja.Call) (all [][]value.Value, fewest, most int, err error) {
	fewest = value.MaxItems
	for _, arg := range c.Args {
		items, err := value.Items(arg)
		if err != nil {
			return nil, 0, 0, err
		}
		all, fewest, most = append(all, items), min(fewest, len(items)), max(most, len(items))
	}
	return all, min(fewest, most), most, nil
}

func rows(all [][]value.Value, count int, fill value.Value) *value.List {
	result := &value.List{}
	for i := range count {
		row := make(value.Tuple, len(all))
		for j, column := range all {
			if row[j] = fill; i < len(column) {
				row[j] = column[i]
			}
		}
		result.Append(row)
	}
	return result
}

func zip(c *jinja.Call) (value.Value, error) {
	var strict bool
	if err := c.With(c.Name, c.Kwargs).Unpack("strict?", &strict); err != nil {
		return nil, err
	}
	all, fewest, most, err := columns(c)
	if strict && fewest != most {
		return nil, filterError("zip() arguments have different lengths")
	}
	return rows(all, fewest, nil), err
}

func zipLongest(c *jinja.Call) (value.Value, error) {
	var fill jinja.Any
	if err := c.With(c.Name, c.Kwargs).Unpack("fillvalue?", &fill); err != nil {
		return nil, err
	}
	all, _, most, err := columns(c)
	return rows(all, most, fill.Value), err
}

func product(c *jinja.Call) (value.Value, error) {
	const maxRepeat = 1000
	repeat := 1
	if err := c.With(c.Name, c.Kwargs).Unpack("repeat?", &repeat); err != nil {
		return nil, err
	} else if repeat < 0 || repeat > maxRepeat {
		return nil, filterError("repeat argument must be from 0 to %d", maxRepeat)
	}
	all, _, _, err := columns(c)
	all = slices.Repeat(all, repeat)
	count := 1
	for _, column := range all {
		if err := value.CheckListSize(count*len(all), len(column)); err != nil {
			return nil, err
		}
		count *= len(column)
	}
	result := &value.List{}
	for n := range count {
		row := make(value.Tuple, len(all))
		for i, column := range slices.Backward(all) {
			row[i], n = column[n%len(column)], n/len(column)
		}
		result.Append(row)
	}
	return result, err
}

// selections makes permutations, in which order matters, or combinations.
func selections(ordered bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var items []value.Value
		var given value.Value
		if err := c.Unpack("iterable r?", &items, &given); err != nil {
			return nil, err
		}
		size, ok := value.AsInt(given)
		if given == nil && ordered {
			size = int64(len(items))
		} else if !ok || size < 0 {
			return nil, filterError("%s() needs r, an integer that is not negative", c.Name)
		}
		if size > int64(len(items)) {
			return &value.List{}, nil
		} else if err := checkSelections(int64(len(items)), size, ordered); err != nil {
			return nil, err
		}
		result := &value.List{}
		var choose func(chosen value.Tuple, rest []value.Value)
		choose = func(chosen value.Tuple, rest []value.Value) {
			missing := int(size) - len(chosen)
			if missing == 0 {
				result.Append(append(value.Tuple{}, chosen...))
				return
			}
			for i, item := range rest {
				if ordered {
					choose(append(chosen, item), slices.Concat(rest[:i], rest[i+1:]))
				} else if len(rest)-i >= missing {
					choose(append(chosen, item), rest[i+1:])
				}
			}
		}
		choose(nil, items)
		return result, nil
	}
}

func checkSelections(total, size int64, ordered bool) error {
	count, steps := int64(1), size
	if !ordered {
		steps = min(size, total-size)
	}
	for i := int64(0); i < steps && count <= value.MaxItems; i++ {
		if count *= total - i; !ordered {
			count /= i + 1
		}
	}
	return value.CheckListSize(int(count), int(size))
}

func random(c *jinja.Call) (value.Value, error) {
	var end, start, step, seed value.Value
	if err := c.Unpack("end start? step? seed?", &end, &start, &step, &seed); err != nil {
		return nil, err
	}
	source, err := pyrandom.New(seed)
	if err != nil {
		return nil, err
	}
	if stop, ok := value.AsBig(end); ok {
		return randomInRange(source, start, stop, step)
	}
	size, err := value.Len(end)
	switch {
	case is[*value.View](end) || is[*value.Set](end):
		return nil, typeError("'%s' object is not subscriptable", value.TypeName(end))
	case err != nil:
		return nil, filterError("random can only be used on sequences and integers")
	case value.Truthy(start) || value.Truthy(step):
		return nil, filterError("start and step can only be used with integer values")
	case size == 0:
		return nil, value.Errorf("IndexError", "Cannot choose from an empty sequence")
	}
	index := int64(source.Index(size))
	item, err := c.Item(end, index)
	if is[value.Mapping](end) && is[*value.Undefined](item) {
		return nil, value.Errorf("KeyError", "random cannot choose from a dict: it has no key %d", index)
	}
	return item, err
}

func randomInRange(source *pyrandom.Random, from value.Value, stop *big.Int, by value.Value) (value.Value, error) {
	if !value.Truthy(from) {
		from = int64(0)
	}
	if !value.Truthy(by) {
		by = int64(1)
	}
	start, startOK := value.AsBig(from)
	step, stepOK := value.AsBig(by)
	if !startOK || !stepOK {
		return nil, typeError("random() needs integers for start and step")
	}
	count := new(big.Int).Sub(stop, start)
	count.Add(count, step).Sub(count, big.NewInt(int64(step.Sign()))).Quo(count, step)
	if count.Sign() <= 0 {
		return nil, filterError("empty range for randrange() (%s, %s, %s)", start, stop, step)
	}
	n := source.Below(count)
	return value.Int(n.Mul(n, step).Add(n, start)), nil
}

// shuffle returns what it cannot shuffle as it is, as Ansible does.
func shuffle(c *jinja.Call) (value.Value, error) {
	var subject, seed value.Value
	if err := c.Unpack("mylist seed?", &subject, &seed); err != nil {
		return nil, err
	} else if !value.Truthy(seed) {
		seed = nil
	}
	items, err := value.Items(subject)
	if err != nil && !is[value.Range](subject) {
		return subject, nil
	}
	items = slices.Clone(items)
	if source, err := pyrandom.New(seed); err == nil {
		source.Shuffle(items)
	}
	return value.NewList(items...), err
}
