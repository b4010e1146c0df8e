// Package failure words the mistakes in templates as ansible-core does from 2.19, where each starts with its kind.
package failure

import "errors"

// explained is a mistake whose message already starts with its kind.
type explained struct {
	message string
	cause   error
}

func (e explained) Error() string { return e.message }

func (e explained) Unwrap() error { return e.cause }

// Explain puts a kind, such as "Syntax error in template: ", before a mistake that has none yet. The kind may be
// empty, for a message that needs none.
func Explain(kind string, err error) error {
	if err == nil || IsExplained(err) {
		return err
	}
	return explained{kind + err.Error(), err}
}

// IsExplained reports whether err has its kind.
func IsExplained(err error) bool {
	_, isExplained := errors.AsType[explained](err)
	return isExplained
}

// OfPlugin explains the failure of a filter, test or lookup.
func OfPlugin(kind, name string, err error) error {
	return Explain("The "+kind+" plugin '"+name+"' failed: ", err)
}
