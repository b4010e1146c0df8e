package templar

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/failure"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyliteral"
	"github.com/slipway-project/slipway/internal/value"
)

// Evaluate returns what "{{ expression }}" gives. The caller vouches that the operator wrote it.
func (s *Scope) Evaluate(expression string, pos diag.Pos) (value.Value, error) {
	result, err := s.evaluate(s.engine.values, templateKey{source: expression, pos: pos, isExpression: true})
	if err != nil || s.engine.Modern {
		return result, err
	} else if kept, ok := s.bareScalar(strings.TrimSpace(expression)); ok {
		return kept, nil
	} else if s.engine.Native {
		result = joinNative([]value.Value{result})
	} else {
		result = joinClassic([]value.Value{result}, false)
	}
	result, _ = s.engine.plainContainers(result)
	return result, nil
}

func (s *Scope) evaluate(env *jinja.Env, key templateKey) (value.Value, error) {
	compiled, err := s.engine.compile(key)
	if err != nil {
		return nil, diag.At(key.pos, err)
	}
	pieces, err := s.pieces(env, compiled, key.source)
	if err != nil {
		return nil, diag.At(key.pos, s.engine.explain(asExpression, err))
	}
	result := pieces[0]
	if s.engine.Modern {
		result, err = s.engine.modernResult(result, false)
	} else if _, isMissing := result.(*value.Undefined); isMissing {
		result = "" // an inline if without an else
	}
	return result, diag.At(key.pos, s.engine.explain(asExpression, err))
}

// renderStringsIn makes each string literal that holds a template stand for its result.
func renderStringsIn(t *jinja.Template, pos diag.Pos) {
	jinja.Walk(t.Body[0], func(node jinja.Node) bool {
		if literal, ok := node.(*jinja.Const); ok {
			if text, _ := literal.Value.(string); datafile.HasTemplate(text) {
				literal.Value = jinja.Computed(func(scope jinja.Scope) (value.Value, error) {
					scope.(*Scope).Warn("Jinja constant strings should not contain embedded templates. " +
						"This feature will be disabled by default in ansible-core 2.23.")
					return scope.(*Scope).Render(&value.Template{Source: text, Pos: pos})
				})
			}
		}
		return true
	})
}

// Condition evaluates one entry of when, until, changed_when and their kind, as the operator wrote it.
func (s *Scope) Condition(condition value.Value, pos diag.Pos) (bool, error) {
	holds, err := s.condition(condition, pos)
	if err == nil {
		return holds, nil
	}
	text := value.Str(condition)
	switch isUndefined := jinja.IsUndefined(err); {
	case isUndefined && s.engine.Modern:
		return false, diag.At(pos, fmt.Errorf("Error while evaluating conditional: %w", err))
	case s.engine.Modern:
		return false, diag.At(pos, failure.Explain("", err))
	case isUndefined:
		err = fmt.Errorf("error while evaluating conditional (%s): %w", text, err)
	}
	return false, diag.At(pos, fmt.Errorf("The conditional check '%s' failed. The error was: %w", text, err))
}

func (s *Scope) condition(condition value.Value, pos diag.Pos) (bool, error) {
	if t, ok := condition.(*value.Template); ok {
		return s.templatedCondition(t)
	}
	text, isText := value.AsString(condition)
	switch {
	case condition == nil || (isText && strings.TrimSpace(text) == ""):
		return true, s.broken(diag.Errorf(pos, "Empty conditional expressions are not allowed."))
	case isText:
		result, err := s.evaluate(s.engine.conditions, templateKey{source: text, pos: pos, isExpression: true})
		if err != nil {
			return false, err
		}
		condition = result
	case value.TypeName(condition) != "bool":
		return value.Truthy(condition), s.broken(diag.Errorf(pos, "Conditional expressions must be strings."))
	}
	return s.truth(condition)
}

func (s *Scope) truth(result value.Value) (bool, error) {
	if _, isBool := result.(bool); !isBool && s.engine.Modern {
		cause := value.Errorf("AnsibleBrokenConditionalError", "Conditional result (%s) was derived from value of type '%s'. "+
			"Conditionals must have a boolean result.", value.Repr(value.Truthy(result)), value.TypeName(result))
		return value.Truthy(result), s.broken(diag.Errorf(diag.Pos{}, "%w", cause).WithHint("compare the value with something, or add '| bool'"))
	}
	return value.Truthy(result), nil
}

// broken returns a mistake that only the modern rules see in a condition, unless the settings let it pass.
func (s *Scope) broken(mistake error) error {
	switch {
	case !s.engine.Modern:
		return nil
	case s.engine.AllowsBrokenConditionals:
		s.Deprecate(mistake.Error(), "2.23")
		return nil
	}
	return mistake
}

// modernCondition handles a condition that is more than one {{ }}. It is an expression, whose strings may hold templates.
func (s *Scope) modernCondition(t *value.Template) (bool, error) {
	key := templateKey{source: t.Source, pos: t.Pos, isExpression: true, rendersStrings: !s.engine.RefusesEmbeddedTemplates}
	result, err := s.evaluate(s.engine.conditions, key)
	if err != nil {
		return false, err
	}
	return s.truth(result)
}

// templatedCondition handles {{ }} in a condition, whose result is evaluated as an expression.
func (s *Scope) templatedCondition(t *value.Template) (bool, error) {
	if s.engine.Modern && !datafile.IsWholeTemplate(t.Source) {
		return s.modernCondition(t)
	}
	var rendered value.Value
	var pieces []value.Value
	tainted, err := s.Traced(func() (err error) {
		rendered, pieces, err = s.templateInPieces(t, TemplateOptions{})
		return err
	})
	if err != nil {
		return false, s.engine.explain(asTemplate, err)
	}
	text, isText := value.AsString(rendered)
	switch {
	case !isText:
		if s.engine.Modern {
			s.Deprecate("Conditionals should not be surrounded by templating delimiters such as {{ }} or {% %}.", "2.23")
		}
		return s.truth(rendered)
	case text == "" && !s.engine.Modern:
		return false, nil
	case text != "" && s.engine.Modern && (tainted || !s.PassesThrough(t, text)):
		return false, Untrustworthy(t.Pos)
	case tainted && !onlyInsertsData(pieces, t.Source):
		return false, diag.Errorf(t.Pos, "Conditional is marked as unsafe, and cannot be evaluated.").
			WithHint("remove the {{ }}: a condition names variables directly")
	}
	return s.condition(text, t.Pos)
}

// onlyInsertsData reports whether every piece that the operator did not write is a number, a
// boolean, a variable's name, a whole quoted string, or plain text between the operator's quotes.
func onlyInsertsData(pieces []value.Value, source string) bool {
	var quote rune
	for _, piece := range pieces {
		text := value.Str(piece)
		literal, _ := pyliteral.Eval(text)
		switch _, isQuoted := literal.(string); {
		case value.IsNumber(piece):
		case len(pieces) > 1 && strings.Contains(source, text) && !strings.Contains(text, `\`):
			for _, c := range text {
				if c == quote {
					quote = 0
				} else if quote == 0 && (c == '"' || c == '\'') {
					quote = c
				}
			}
		case quote == 0 && len(pieces) > 1 && IsVariablePath(text):
		case quote != 0 && !strings.ContainsAny(text, `\'"`):
		case quote == 0 && isQuoted && len(pieces) > 1 && !strings.ContainsAny(text[1:len(text)-1], `\'"`) && text[0] == text[len(text)-1]:
		default:
			return false
		}
	}
	return true
}

var variablePath = regexp.MustCompile(`^[A-Za-z_]\w*(\.\w+|\[(-?\d+|'[^'\\]*'|"[^"\\]*")\])*$`)

// IsVariablePath reports whether an expression only picks out part of a variable, and so runs nothing.
func IsVariablePath(expression string) bool { return variablePath.MatchString(expression) }
