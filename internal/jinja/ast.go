package jinja

import "github.com/slipway-project/slipway/internal/value"

// At is a node's offset in its template, in bytes. Template.Pos turns it into a place.
type At int

// Offset returns the offset itself, which makes every struct that embeds At a Node.
func (a At) Offset() At { return a }

// Node is any part of a template.
type Node interface{ Offset() At }

// Expr is a node that has a value.
type Expr = Node

// Stmt is a node of a template's body.
type Stmt = Node

// The expressions. Optional parts are nil when absent.
type (
	// Const is a literal string, number, boolean or none.
	Const struct {
		At
		Value value.Value
	}
	// Name is a variable.
	Name struct {
		At
		Name string

		shadowed bool // see markShadowed
	}
	// Sequence is a list or tuple literal.
	Sequence struct {
		At
		Items   []Expr
		IsTuple bool
	}
	// DictLiteral is {key: value, ...}.
	DictLiteral struct {
		At
		Keys, Values []Expr
	}
	// Attr is Of.Name.
	Attr struct {
		At
		Of   Expr
		Name string
	}
	// Item is Of[Key].
	Item struct {
		At
		Of, Key Expr
	}
	// Slice is Of[Start:Stop:Step].
	Slice struct {
		At
		Of, Start, Stop, Step Expr
	}
	// Unary is not, - or +.
	Unary struct {
		At
		Op string
		Of Expr
	}
	// Binary is arithmetic, "and" or "or".
	Binary struct {
		At
		Op          string
		Left, Right Expr
	}
	// Concat is a ~ b ~ ...
	Concat struct {
		At
		Parts []Expr
	}
	// Compare is Operands[0] Ops[0] Operands[1] Ops[1] ...
	Compare struct {
		At
		Operands []Expr
		Ops      []string
	}
	// Conditional is Then if Test else Else.
	Conditional struct {
		At
		Test, Then, Else Expr
	}
	// Invoke is Callee(Arguments).
	Invoke struct {
		At
		Callee Expr
		Arguments
	}
	// Apply is a filter or a test. The first filter of a filter or set block has no Subject.
	Apply struct {
		At
		Subject Expr
		Name    string
		IsTest  bool
		Arguments
	}
)

// Computed is what a dialect may put in a Const, before the first render, to have it worked out each time.
type Computed func(Scope) (value.Value, error)

// Arguments is (Args..., Keywords..., *Star, **DoubleStar).
type Arguments struct {
	Args             []Expr
	Keywords         []Keyword
	Star, DoubleStar Expr
}

// Keyword is Name=Value: an argument, or a parameter with its default.
type Keyword struct {
	Name  string
	Value Expr
}

// The statements. A target is a *Name, a *Sequence of targets or, for set, a namespace's *Attr.
type (
	// Data is literal text.
	Data struct {
		At
		Text value.Value // a string, boxed once
	}
	// Output is {{ Value }}.
	Output struct {
		At
		Value Expr
	}
	// Do evaluates Value for its effect.
	Do struct {
		At
		Value Expr
	}
	// If is a condition; an elif is an If that is alone in Else.
	If struct {
		At
		Test       Expr
		Body, Else []Stmt
	}
	// For is a loop over the items of Over that pass Test.
	For struct {
		At
		Target, Over, Test Expr
		Body, Else         []Stmt
		Recursive          bool

		usesLoop bool
	}
	// Jump is break or continue.
	Jump struct {
		At
		IsBreak bool
	}
	// Set assigns Value to Target.
	Set struct {
		At
		Target, Value Expr
	}
	// Capture is a set block, or a filter block if it has no Target.
	Capture struct {
		At
		Target, Filter Expr
		Body           []Stmt
	}
	// With is a scope of its own.
	With struct {
		At
		Targets, Values []Expr
		Body            []Stmt
	}
	// Autoescape turns HTML escaping on or off.
	Autoescape struct {
		At
		Enabled Expr
		Body    []Stmt
	}
	// Macro defines a macro.
	Macro struct {
		At
		Name   string
		Params []Keyword
		Body   []Stmt

		usesCaller, usesVarargs, usesKwargs bool
	}
	// CallBlock makes a call that is given Caller.
	CallBlock struct {
		At
		Call   *Invoke
		Caller *Macro
	}
	// Block is a part that an extending template may replace.
	Block struct {
		At
		Name             string
		Body             []Stmt
		Scoped, Required bool
	}
	// Extends names the parent template.
	Extends struct {
		At
		Template Expr
	}
	// Include renders another template in place.
	Include struct {
		At
		Template                   Expr
		IgnoreMissing, WithContext bool
	}
	// Import binds another template As a name, or binds some of its Names to their Aliases.
	Import struct {
		At
		Template       Expr
		As             string
		Names, Aliases []string
		WithContext    bool
	}
)

// Walk calls visit for node and then, if that returns true, for all that is inside it.
func Walk(node Node, visit func(Node) bool) {
	if node == nil || !visit(node) {
		return
	}
	for _, child := range children(node) {
		Walk(child, visit)
	}
}

func children(node Node) []Node {
	join := func(first []Node, more ...Node) []Node { return append(first[:len(first):len(first)], more...) }
	switch n := node.(type) {
	case *Sequence:
		return n.Items
	case *DictLiteral:
		return join(n.Keys, n.Values...)
	case *Attr:
		return []Node{n.Of}
	case *Item:
		return []Node{n.Of, n.Key}
	case *Slice:
		return []Node{n.Of, n.Start, n.Stop, n.Step}
	case *Unary:
		return []Node{n.Of}
	case *Binary:
		return []Node{n.Left, n.Right}
	case *Concat:
		return n.Parts
	case *Compare:
		return n.Operands
	case *Conditional:
		return []Node{n.Test, n.Then, n.Else}
	case *Invoke:
		return join([]Node{n.Callee}, n.nodes()...)
	case *Apply:
		return join([]Node{n.Subject}, n.nodes()...)
	case *Output:
		return []Node{n.Value}
	case *Do:
		return []Node{n.Value}
	case *If:
		return join(join([]Node{n.Test}, n.Body...), n.Else...)
	case *For:
		return join(join([]Node{n.Over, n.Target, n.Test}, n.Body...), n.Else...)
	case *Set:
		return []Node{n.Value, n.Target}
	case *Capture:
		return join(n.Body, n.Filter, n.Target)
	case *With:
		return join(join(n.Values, n.Targets...), n.Body...)
	case *Autoescape:
		return join([]Node{n.Enabled}, n.Body...)
	case *Macro:
		return join(keywordValues(n.Params), n.Body...)
	case *CallBlock:
		return []Node{n.Call, n.Caller}
	case *Block:
		return n.Body
	case *Extends:
		return []Node{n.Template}
	case *Include:
		return []Node{n.Template}
	case *Import:
		return []Node{n.Template}
	}
	return nil
}

func (a *Arguments) nodes() []Node {
	nodes := append([]Node(nil), a.Args...)
	return append(append(nodes, keywordValues(a.Keywords)...), a.Star, a.DoubleStar)
}

func keywordValues(keywords []Keyword) []Node {
	values := make([]Node, len(keywords))
	for i, keyword := range keywords {
		values[i] = keyword.Value
	}
	return values
}
