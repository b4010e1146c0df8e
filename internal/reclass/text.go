package reclass

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// maxNesting is how deep references may be written inside each other.
const maxNesting = 64

// text is a string with references, or the inside of a reference.
type text struct {
	pieces []piece
	// path is set for the inside of a reference that has no other within it.
	path []string
}

// piece is a reference, a query, or else plain characters.
type piece struct {
	plain     string
	reference *text
	query     *query
}

func (t *text) addPlain(characters string) {
	if last := len(t.pieces) - 1; last >= 0 && t.pieces[last].reference == nil && t.pieces[last].query == nil {
		t.pieces[last].plain += characters
	} else if characters != "" {
		t.pieces = append(t.pieces, piece{plain: characters})
	}
}

func (t *text) asPlain() (string, bool) {
	if len(t.pieces) != 1 {
		return "", len(t.pieces) == 0
	}
	return t.pieces[0].plain, t.pieces[0].reference == nil && t.pieces[0].query == nil
}

// parseText returns either a text to resolve, or the plain string with its escapes read.
func (s *Settings) parseText(written string) (*text, string, error) {
	if !strings.Contains(written, s.ReferenceMarks[0]) && !strings.Contains(written, s.QueryMarks[0]) {
		return nil, written, nil
	}
	reader := textReader{Settings: s, rest: expandTabs(written)}
	parsed, err := reader.read(0)
	if err != nil {
		return nil, written, err
	}
	if plain, isPlain := parsed.asPlain(); isPlain {
		return nil, plain, nil
	}
	return parsed, "", nil
}

// expandTabs puts spaces up to each eighth column. The parser of reclass does that to all that it reads.
func expandTabs(written string) string {
	if !strings.Contains(written, "\t") {
		return written
	}
	var out strings.Builder
	column := 0
	for _, r := range written {
		switch r {
		case '\t':
			out.WriteString(strings.Repeat(" ", 8-column%8))
			column = 0
			continue
		case '\n', '\r':
			column = 0
		default:
			column++
		}
		out.WriteRune(r)
	}
	return out.String()
}

type textReader struct {
	*Settings
	rest string
}

func (r *textReader) take(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

// read reads to the end of the text or, at a depth above 0, of the reference.
func (r *textReader) read(depth int) (*text, error) {
	open, closing := r.ReferenceMarks[0], r.ReferenceMarks[1]
	marks := []string{open, r.QueryMarks[0]}
	if depth > 0 {
		marks = r.ReferenceMarks
	}
	t := &text{}
	for {
		if t.addPlain(r.plainUntil(marks)); r.rest == "" && depth == 0 {
			return t, nil
		}
		switch {
		case r.rest == "":
			return nil, diag.Errorf(diag.Pos{}, "a reference is not closed").WithToken(open).
				WithHint("end it with '%s', or write '%s' for the characters themselves", closing, r.Escape+open)
		case depth > maxNesting:
			return nil, diag.Errorf(diag.Pos{}, "references are nested more than %d deep", maxNesting)
		case r.take(open):
			inner, err := r.read(depth + 1)
			if err != nil {
				return nil, err
			}
			t.pieces = append(t.pieces, piece{reference: inner})
		case depth > 0 && r.take(closing):
			if plain, isPlain := t.asPlain(); isPlain && plain == "" {
				return nil, diag.Errorf(diag.Pos{}, "a reference is empty").WithToken(open + closing).WithHint("name a parameter in it")
			} else if isPlain {
				t.path = r.splitPath(plain)
			}
			return t, nil
		case r.take(r.QueryMarks[0]):
			q, err := r.readQuery()
			if err != nil {
				return nil, err
			}
			t.pieces = append(t.pieces, piece{query: q})
		}
	}
}

// plainUntil reads up to the first of marks that is not escaped. An escape before a mark makes it
// plain, and two make one plain escape. At the start of a run, two do so before any other mark too.
func (r *textReader) plainUntil(marks []string) string {
	var plain strings.Builder
	startsRun := true
scan:
	for r.rest != "" {
		afterOne, escaped := strings.CutPrefix(r.rest, r.Escape)
		afterTwo, doubled := strings.CutPrefix(afterOne, r.Escape)
		for _, mark := range marks {
			switch {
			case doubled && strings.HasPrefix(afterTwo, mark):
				plain.WriteString(r.Escape)
				r.rest = afterTwo
				break scan
			case escaped && strings.HasPrefix(afterOne, mark):
				plain.WriteString(mark)
				r.rest = afterOne[len(mark):]
				startsRun = true
				continue scan
			case strings.HasPrefix(r.rest, mark):
				break scan
			}
		}
		follows := func(mark string) bool { return strings.HasPrefix(afterTwo, mark) }
		if startsRun && doubled && slices.ContainsFunc(slices.Concat(r.ReferenceMarks, r.QueryMarks), follows) {
			plain.WriteString(r.Escape)
			r.rest = afterTwo
		} else {
			plain.WriteByte(r.rest[0])
			r.rest = r.rest[1:]
		}
		startsRun = false
	}
	return plain.String()
}

func (r *textReader) readQuery() (*query, error) {
	source := r.plainUntil(r.QueryMarks[1:])
	if !r.take(r.QueryMarks[1]) {
		return nil, diag.Errorf(diag.Pos{}, "an inventory query is not closed").WithToken(r.QueryMarks[0]).
			WithHint("end it with '%s', or write '%s' for the characters themselves", r.QueryMarks[1], r.Escape+r.QueryMarks[0])
	}
	return r.parseQuery(source)
}

// splitPath cuts at each delimiter that has no backslash before it. As in reclass, that backslash stays.
func (s *Settings) splitPath(path string) (keys []string) {
	for key := range strings.SplitSeq(path, s.Delimiter) {
		if last := len(keys) - 1; last >= 0 && strings.HasSuffix(keys[last], `\`) {
			keys[last] += s.Delimiter + key
		} else {
			keys = append(keys, key)
		}
	}
	return keys
}
