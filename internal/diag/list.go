package diag

import "strings"

// List is several mistakes that were found together. Render shows each in full.
type List []error

func (l List) Error() string {
	messages := make([]string, len(l))
	for i, err := range l {
		messages[i] = err.Error()
	}
	return strings.Join(messages, "\n")
}

func (l List) Unwrap() []error { return l }
