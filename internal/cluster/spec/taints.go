package spec

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/yaml"
)

// Taint keeps off the pods that do not tolerate it.
type Taint struct{ Key, Value, Effect string }

// ParseTaint reads key=value:Effect, or key:Effect.
func ParseTaint(text string) Taint {
	pair, effect, _ := strings.Cut(text, ":")
	key, given, _ := strings.Cut(pair, "=")
	return Taint{key, given, effect}
}

func (t Taint) String() string { return strings.TrimSuffix(t.Key+"="+t.Value, "=") + ":" + t.Effect }

// Replaces reports whether a node can have only one of the two.
func (t Taint) Replaces(other Taint) bool { return t.Key == other.Key && t.Effect == other.Effect }

func (r *reader) readTaints(list *yaml.Node) (taints []Taint) {
	for _, item := range items(list) {
		taint := ParseTaint(text(item))
		if slices.ContainsFunc(taints, taint.Replaces) {
			r.refuse(list.Pos, "the taint %s:%s is given twice", taint.Key, taint.Effect).WithHint("keep one of them")
		}
		taints = append(taints, taint)
	}
	return taints
}
