package jinja

import "github.com/slipway-project/slipway/internal/value"

// Members is the part of a dict that a template can reach: the keys that it names, each with the part of that
// key's value. Nil stands for the whole value.
type Members map[string]Members

// MemberScope is a Scope whose variables cost something to work out, or have effects.
type MemberScope interface {
	Scope
	// LookupMembers is Lookup for a template that reaches only some members of the variable. The others may be left out.
	LookupMembers(name string, reached Members) (v value.Value, found bool, err error)
}

// reachedMembers returns what the template reaches of each name, as far as paths such as a.b['c'] tell.
func (t *Template) reachedMembers() Members {
	t.members.once.Do(func() {
		t.members.byName = Members{}
		for _, stmt := range t.Body {
			Walk(stmt, func(node Node) bool {
				path, _ := constantPath(node)
				if path != nil {
					t.members.byName.add(path)
				}
				return path == nil
			})
		}
	})
	return t.members.byName
}

// constantPath returns a name and the keys that follow it. A path ends before a dict's method, which sees the whole dict.
func constantPath(node Node) (path []string, isOpen bool) {
	var of Node
	var key string
	switch n := node.(type) {
	case *Name:
		return []string{n.Name}, true
	case *Attr:
		of, key = n.Of, n.Name
	case *Item:
		literal, isLiteral := n.Key.(*Const)
		if !isLiteral {
			return nil, false
		}
		if key, isLiteral = literal.Value.(string); !isLiteral {
			return nil, false
		}
		of = n.Of
	default:
		return nil, false
	}
	path, isOpen = constantPath(of)
	if _, isMethod, _ := attribute(&value.Dict{}, key); isMethod || !isOpen {
		return path, false
	}
	return append(path, key), true
}

func (m Members) add(path []string) {
	inner, isKnown := m[path[0]]
	switch {
	case len(path) == 1:
		m[path[0]] = nil
	case !isKnown:
		m[path[0]] = Members{}
		m[path[0]].add(path[1:])
	case inner != nil:
		inner.add(path[1:])
	}
}

// askScope looks a name up, and tells a MemberScope how much of it is needed.
func (r *renderer) askScope(name string) (value.Value, bool, error) {
	// A template that loads others counts as one that copies, and what those reach is not known.
	if scope, ok := r.scope.(MemberScope); ok && !r.copies {
		if reached := r.root.template.reachedMembers()[name]; reached != nil {
			return scope.LookupMembers(name, reached)
		}
	}
	return r.scope.Lookup(name)
}
