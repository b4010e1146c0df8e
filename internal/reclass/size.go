package reclass

import (
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// References and aliases share what they name, so a few lines can describe more than could ever be
// printed. A value's size counts every part each time it appears, and long text as many parts.
const (
	maxSize      = 4_000_000
	bytesPerPart = 64
)

// sized is a resolved value.
type sized struct {
	value value.Value
	size  int
}

func scalarSize(v value.Value) int {
	text, _ := v.(string)
	return 1 + len(text)/bytesPerPart
}

// writtenSize is the size of YAML with its aliases written out.
func writtenSize(node *yaml.Node, known map[*yaml.Node]int) int {
	if !node.IsDict() && !node.IsList() {
		return scalarSize(node.Value)
	} else if size := known[node]; size > 0 {
		return size
	}
	size := 1
	for _, entry := range node.Entries {
		size += writtenSize(entry.Value, known)
	}
	for _, item := range node.Items {
		size += writtenSize(item, known)
	}
	known[node] = size
	return size
}

func tooLarge(pos diag.Pos) *diag.Error {
	return diag.Errorf(pos, "the value grows past the limit of %d parts", maxSize).
		WithHint("look for references or aliases that repeat each other, or a dictionary that is merged into itself")
}

// abandon ends the resolving, since to go on might take for ever.
func (r *resolver) abandon(err *diag.Error) *failure {
	if r.abandoned == nil {
		r.abandoned = r.mistake(err)
	}
	return r.report(r.abandoned)
}
