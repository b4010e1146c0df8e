package value

// Extent adds up the size that data has once it is written out. Aliases, variables and "*" share
// what they repeat, so a few lines can describe more than any memory holds.
type Extent struct {
	Values, Bytes int
	// strict makes an Undefined an error, unless it is lenient.
	strict bool
}

// Check fails once the extent is past a limit.
func (e *Extent) Check() error {
	switch {
	case e.Values > MaxValues:
		return tooLarge("data, with all that it repeats written out,", MaxValues, "values")
	case e.Bytes > MaxTextBytes:
		return tooLarge("text", MaxTextBytes, "bytes")
	}
	return nil
}

// Add counts v and all that it holds, and stops at a limit. It does not look into lazy mappings.
func (e *Extent) Add(v Value) error { return e.add(v, 0) }

func (e *Extent) add(v Value, depth int) error {
	if depth > MaxDepth {
		return tooLarge("the nesting of data", MaxDepth, "levels")
	}
	e.Values++
	var items []Value
	switch v := v.(type) {
	case string:
		e.Bytes += len(v)
	case Bytes:
		e.Bytes += len(v)
	case *Undefined:
		if e.strict {
			return Defined(v)
		}
	case *List:
		items = v.Items[e.addPlainStart(v):]
	case Tuple:
		items = v
	case *NamedTuple:
		items = v.Items
	case *View:
		items = v.Items
	case *Dict:
		for i := e.addPlainStart(v); i < v.Len(); i++ {
			key, _ := v.entries[i].key.(string)
			e.Bytes += len(key)
			if err := e.add(v.entries[i].value, depth+1); err != nil {
				return err
			}
		}
	case Text:
		e.Bytes += len(v.Text())
	}
	for _, item := range items {
		if err := e.add(item, depth+1); err != nil {
			return err
		}
	}
	return e.Check()
}

// addPlainStart counts the items that have been counted before, and returns their number.
func (e *Extent) addPlainStart(container Value) int {
	start := plainStartOf(container)
	e.Values += start.extent.Values
	e.Bytes += start.extent.Bytes
	return start.count
}

// checkRepeat refuses count copies of items that would be past a limit.
func checkRepeat(count int, items []Value) error {
	if err := CheckListSize(count, len(items)); err != nil || count < 2 || len(items) == 0 {
		return err
	}
	var once Extent
	if err := once.Add(Tuple(items)); err != nil {
		return err
	}
	return (&Extent{Values: count * (once.Values - 1), Bytes: count * once.Bytes}).Check()
}
