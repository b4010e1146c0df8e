package origin

import (
	"sync"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Ledger remembers where dicts were written, and what others were merged from. A run that needs no
// explanation keeps none: every method of a nil Ledger does nothing.
type Ledger struct {
	mu      sync.Mutex
	written map[*value.Dict]*yaml.Node
	parts   map[*value.Dict][]*value.Dict
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{written: map[*value.Dict]*yaml.Node{}, parts: map[*value.Dict][]*value.Dict{}}
}

// Read remembers every dict in a file.
func (l *Ledger) Read(root *yaml.Node) {
	if l == nil || root == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	seen := map[*yaml.Node]bool{}
	var visit func(*yaml.Node)
	visit = func(node *yaml.Node) {
		if seen[node] {
			return
		}
		seen[node] = true
		if dict, isDict := node.Value.(*value.Dict); isDict {
			l.written[dict] = node
		}
		for _, entry := range node.Entries {
			visit(entry.Value)
		}
		for _, item := range node.Items {
			visit(item)
		}
	}
	visit(root)
}

// Note remembers that from was laid over into. pos counts if from is not known to be written elsewhere.
func (l *Ledger) Note(into, from *value.Dict, pos diag.Pos) {
	if l == nil || from.Len() == 0 || into == from {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.parts[into] = append(l.parts[into], from); l.written[from] == nil && pos.IsKnown() {
		shallow := &yaml.Node{Pos: pos, Value: from}
		for key, v := range from.All() {
			shallow.Entries = append(shallow.Entries, yaml.Entry{Key: &yaml.Node{Pos: pos, Value: key}, Value: &yaml.Node{Pos: pos, Value: v}})
		}
		l.written[from] = shallow
	}
}

// Mentions returns each entry called name that went into vars, in order. One whose place is not
// known has no position.
func (l *Ledger) Mentions(vars *value.Dict, name string) (entries []yaml.Entry) {
	v, found := vars.Find(name)
	if !found {
		return nil
	}
	for _, part := range l.parts[vars] {
		entries = append(entries, l.Mentions(part, name)...)
	}
	if node := l.written[vars]; node != nil {
		entries = append(entries, EntryOf(node, name)...)
	}
	if entries == nil {
		entries = append(entries, yaml.Entry{Key: &yaml.Node{Value: name}, Value: &yaml.Node{Value: v}})
	}
	return entries
}

// EntryOf returns the entry of a mapping that is called name, if there is one.
func EntryOf(node *yaml.Node, name string) (found []yaml.Entry) {
	for _, entry := range node.Entries {
		if entry.Name() == name {
			found = []yaml.Entry{entry}
		}
	}
	return found
}
