package spec

import (
	"cmp"
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
)

// Mistake is one that has been noted. It is not an error, since there is nothing left to handle.
type Mistake struct{ noted *diag.Error }

// Note adds a mistake to a list.
func Note(list *diag.List, pos diag.Pos, format string, args ...any) Mistake {
	noted := diag.Errorf(pos, format, args...)
	*list = append(*list, noted)
	return Mistake{noted}
}

// WithHint says what to do about it.
func (m Mistake) WithHint(format string, args ...any) Mistake {
	return Mistake{m.noted.WithHint(format, args...)}
}

// Suggesting replaces the hint, if one of known is close to name.
func (m Mistake) Suggesting(name string, known []string) Mistake {
	return Mistake{m.noted.Suggesting(name, known)}
}

// InOrder returns the mistakes by their lines, or nil if there are none.
func InOrder(list diag.List) error {
	if len(list) == 0 {
		return nil
	}
	slices.SortStableFunc(list, func(a, b error) int { return cmp.Compare(diag.Locate(a).Pos.Line, diag.Locate(b).Pos.Line) })
	return list
}
