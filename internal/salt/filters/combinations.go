package filters

import (
	"slices"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// combinationFilters are those of Python's itertools.
func combinationFilters() table {
	return table{
		"zip": zip(false), "zip_longest": zip(true), "product": product,
		"compress": binary("data selectors", func(all, selectors items) (value.Value, error) {
			kept := &value.Iterator{}
			for i, item := range all[:min(len(all), len(selectors))] {
				if value.Truthy(selectors[i]) {
					kept.Rest = append(kept.Rest, item)
				}
			}
			return kept, nil
		}),
		"permutations":                  selections("iterable r??", func(taken []int, i int) bool { return !slices.Contains(taken, i) }),
		"combinations":                  selections("iterable r", func(taken []int, i int) bool { return i > taken[len(taken)-1] }),
		"combinations_with_replacement": selections("iterable r", func(taken []int, i int) bool { return i >= taken[len(taken)-1] }),
	}
}

func columnsOf(c *jinja.Call, keyword string, target any) (columns []items, _ error) {
	for _, argument := range c.Args {
		column, err := value.Items(argument)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	return columns, c.With(c.Name, c.Kwargs).Unpack(keyword, target)
}

func zip(longest bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var filler value.Value
		columns, err := columnsOf(c, "fillvalue?", &filler)
		rows := &value.Iterator{}
		for i := 0; err == nil; i++ {
			row, filled := make(value.Tuple, len(columns)), 0
			for j, column := range columns {
				if row[j] = filler; i < len(column) {
					row[j] = column[i]
					filled++
				}
			}
			if filled == 0 || !longest && filled < len(columns) {
				break
			}
			rows.Rest = append(rows.Rest, row)
		}
		return rows, err
	}
}

func product(c *jinja.Call) (value.Value, error) {
	repeat := 1
	columns, err := columnsOf(c, "repeat?", &repeat)
	if err != nil {
		return nil, err
	} else if err := value.CheckListSize(max(repeat, 0), len(columns)); err != nil {
		return nil, err
	}
	return tuples(slices.Repeat(columns, max(repeat, 0)), func([]int, int) bool { return true })
}

func selections(signature string, mayFollow func(taken []int, i int) bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var all items
		size := -1
		if err := c.Unpack(signature, &all, &size); err != nil {
			return nil, err
		} else if size < 0 {
			size = len(all)
		}
		if err := value.CheckListSize(size, 1); err != nil {
			return nil, err
		}
		return tuples(slices.Repeat([]items{all}, size), mayFollow)
	}
}

// tuples returns each way to take one item of every column, where mayFollow allows its position after those taken.
func tuples(columns []items, mayFollow func(taken []int, i int) bool) (value.Value, error) {
	result, steps := &value.Iterator{}, 0
	var extend func(taken []int) error
	extend = func(taken []int) error {
		if steps++; steps > value.MaxItems {
			return value.CheckListSize(steps, 1)
		} else if len(taken) == len(columns) {
			row := make(value.Tuple, len(taken))
			for j, i := range taken {
				row[j] = columns[j][i]
			}
			result.Rest, steps = append(result.Rest, row), steps+len(row)
			return nil
		}
		for i := range columns[len(taken)] {
			if len(taken) == 0 || mayFollow(taken, i) {
				if err := extend(append(taken, i)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return result, extend(nil)
}
