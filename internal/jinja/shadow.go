package jinja

import "slices"

// Jinja2 decides for each scope, before running it, which names are its own. One that the scope
// assigns before anything in it or around it has mentioned the name hides the outer variable from
// the start: a loop, macro or set block that runs before the assignment finds it undefined.

// shadowing is what is known of one scope's names.
type shadowing struct {
	outer     *shadowing
	mentioned map[string]bool
	own       map[string]bool
	inner     []innerScope
}

type innerScope struct {
	params []Node
	body   []Node
}

// markShadowed flags the variables in body, and in the scopes inside it, that never reach the Scope.
func markShadowed(outer *shadowing, params, body []Node) {
	s := &shadowing{outer: outer, mentioned: map[string]bool{}, own: map[string]bool{}}
	s.read(params...)
	s.statements(body, false)
	for _, inner := range s.inner {
		markShadowed(s, inner.params, inner.body)
	}
}

func (s *shadowing) read(nodes ...Node) {
	for _, node := range nodes {
		Walk(node, func(n Node) bool {
			if name, ok := n.(*Name); ok {
				s.mentioned[name.Name] = true
				for around := s.outer; around != nil; around = around.outer {
					name.shadowed = name.shadowed || around.own[name.Name]
				}
			}
			return true
		})
	}
}

func (s *shadowing) assign(target Node, conditional bool) {
	Walk(target, func(n Node) bool {
		switch n := n.(type) {
		case *Attr:
			s.read(n)
			return false
		case *Name:
			known := conditional
			for around := s; around != nil; around = around.outer {
				known = known || around.mentioned[n.Name]
			}
			s.own[n.Name], s.mentioned[n.Name] = s.own[n.Name] || !known, true
		}
		return true
	})
}

func (s *shadowing) statements(body []Stmt, conditional bool) {
	for _, stmt := range body {
		switch n := stmt.(type) {
		case *If:
			s.read(n.Test)
			s.statements(slices.Concat(n.Body, n.Else), true)
		case *Set:
			s.read(n.Value)
			s.assign(n.Target, conditional)
		case *Capture:
			s.read(n.Filter)
			s.assign(n.Target, conditional)
			s.inner = append(s.inner, innerScope{nil, n.Body})
		case *For:
			s.read(n.Over)
			s.inner = append(s.inner, innerScope{[]Node{n.Target, n.Test}, n.Body}, innerScope{nil, n.Else})
		case *With:
			s.read(n.Values...)
			s.inner = append(s.inner, innerScope{n.Targets, n.Body})
		case *Autoescape:
			s.inner = append(s.inner, innerScope{[]Node{n.Enabled}, n.Body})
		case *Macro:
			s.inner = append(s.inner, innerScope{keywordValues(n.Params), n.Body})
		case *CallBlock:
			s.read(n.Call)
			s.statements([]Stmt{n.Caller}, conditional)
		case *Block:
			markShadowed(nil, nil, n.Body)
		default:
			s.read(n)
		}
	}
}
