package reclass

import (
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

// Mapping is a line of class_mappings: it gives classes to the nodes whose names fit.
type Mapping struct {
	glob    string
	regexp  *pyre.Regexp
	classes []string
	pos     diag.Pos
}

func parseMapping(line string, pos diag.Pos) (m Mapping, err error) {
	m.pos = pos
	malformed := diag.Errorf(pos, "the class mapping '%s' has a quote or slash that is not closed", line).
		WithHint("write a glob or a /regular expression/, and then the classes")
	if rest, isRegexp := strings.CutPrefix(line, "/"); isRegexp {
		var pattern string
		if pattern, line, isRegexp = cutAtSlash(rest); !isRegexp {
			return m, malformed
		}
		if m.regexp, err = pyre.Compile(pattern, 0); err != nil {
			return m, diag.Errorf(pos, "the class mapping's regular expression is invalid: %w", err)
		}
	}
	if m.classes, err = shellwords.Split(line); err != nil || (m.regexp == nil && len(m.classes) == 0) {
		return m, malformed
	}
	if m.regexp == nil {
		m.glob, m.classes = m.classes[0], m.classes[1:]
	}
	return m, nil
}

// cutAtSlash reads text that is quoted with slashes, as a shell reads double quotes.
func cutAtSlash(text string) (quoted, rest string, closed bool) {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '/':
			return out.String(), text[i+1:], true
		case strings.HasPrefix(text[i:], `\/`), strings.HasPrefix(text[i:], `\\`):
			i++
		}
		out.WriteByte(text[i])
	}
	return "", "", false
}

func (m *Mapping) classesFor(name string) (classes []string, err error) {
	if m.regexp == nil {
		if pyre.Glob(m.glob, name) {
			classes = m.classes
		}
		return classes, nil
	}
	match, err := m.regexp.Search(name)
	if match == nil {
		return nil, diag.At(m.pos, err)
	}
	for _, class := range m.classes {
		expanded, err := match.Expand(class)
		if err != nil {
			return nil, diag.At(m.pos, err)
		}
		classes = append(classes, expanded)
	}
	return classes, nil
}
