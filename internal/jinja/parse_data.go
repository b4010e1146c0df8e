package jinja

import "strings"

// dataStatement reads the tags of Syntax.DataTags as the plain statements that they stand for.
func (p *parser) dataStatement(tag token) ([]Stmt, bool) {
	if !p.dataTags {
		return nil, false
	}
	_, format, _ := strings.Cut(tag.text, "_")
	load := &Apply{At: tag.at, Name: "load_" + format}
	switch tag.text {
	case "load_yaml", "load_json", "load_text":
		p.expect("as")
		node := &Capture{At: tag.at, Target: p.target(p.primary), Filter: load}
		node.Body, _ = p.scoped(tag, false, "endload")
		p.assigns = true
		return []Stmt{node}, true
	case "import_yaml", "import_json", "import_text":
		node := &Import{At: tag.at, Template: p.expression()}
		p.expect("as")
		node.As, node.WithContext = p.variableName(), p.contextClause(false)
		load.Subject, p.template.mutates = &Name{At: tag.at, Name: node.As}, true
		return []Stmt{node, &Set{tag.at, &Name{At: tag.at, Name: node.As}, load}}, true
	case "profile":
		p.expect("as")
		label := &Do{tag.at, p.expression()}
		body, _ := p.until(tag, "endprofile")
		return append([]Stmt{label}, body...), true
	}
	return nil, false
}
