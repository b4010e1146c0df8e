package reclass

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// query asks about the exports of every node.
type query struct {
	// wanted is the export to collect. Without one, the answer lists the nodes' names.
	wanted                        []string
	tests                         []test
	allEnvironments, ignoreErrors bool
}

// test compares an export with the asking node's parameter own, or else with constant.
type test struct {
	export, own []string
	constant    value.Value
	// orPrevious joins it to what came before by "or". There is no precedence.
	orPrevious, negated bool
}

func (s *Settings) parseQuery(source string) (*query, error) {
	malformed := diag.Errorf(diag.Pos{}, "the inventory query '%s' is malformed", strings.TrimSpace(source)).WithToken(s.QueryMarks[0]).
		WithHint("write 'exports:KEY', 'if exports:KEY == VALUE' or both, with spaces around each operator")
	q, words := &query{}, strings.Fields(source)
	for ; len(words) > 0 && strings.HasPrefix(words[0], "+"); words = words[1:] {
		for option := range strings.SplitSeq(strings.ToLower(words[0][1:]), "+") {
			if option != "allenvs" && option != "ignoreerrors" {
				return nil, malformed.WithHint("the options are +AllEnvs and +IgnoreErrors")
			}
			q.allEnvironments, q.ignoreErrors = q.allEnvironments || option == "allenvs", q.ignoreErrors || option == "ignoreerrors"
		}
	}
	q.ignoreErrors = q.ignoreErrors || s.IgnoreFailedExports
	if len(words) > 0 && !strings.EqualFold(words[0], "if") {
		q.wanted, words = s.splitPath(words[0])[1:], words[1:]
	}
	for joints := []string{"if"}; len(words) >= 4; words, joints = words[4:], []string{"and", "or"} {
		t := test{orPrevious: strings.EqualFold(words[0], "or"), negated: words[2] == "!="}
		s.readOperand(&t, words[1])
		s.readOperand(&t, words[3])
		if !slices.Contains(joints, strings.ToLower(words[0])) || (words[2] != "==" && !t.negated) || t.export == nil || (t.own == nil && t.constant == nil) {
			return nil, malformed
		}
		q.tests = append(q.tests, t)
	}
	if len(words) > 0 || (len(q.wanted) == 0 && (q.wanted != nil || q.tests == nil)) {
		return nil, malformed
	}
	return q, nil
}

var numberPattern = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)$`)

func (s *Settings) readOperand(t *test, word string) {
	switch path := s.splitPath(word); {
	case strings.EqualFold(path[0], "exports"):
		t.export = path[1:]
	case strings.EqualFold(path[0], "self"):
		t.own = path[1:]
	case strings.EqualFold(word, "true"), strings.EqualFold(word, "false"):
		t.constant = strings.EqualFold(word, "true")
	case !numberPattern.MatchString(word):
		t.constant = word
	case strings.Contains(word, "."):
		t.constant, _ = value.ParseFloat(word) // the pattern has checked it
	default:
		t.constant, _ = value.ParseInt(word, 10)
	}
}

// exporter is a node as queries see it. An export that could not be resolved is a *failure.
type exporter struct {
	name, environment string
	exports           value.Value
	broken            *diag.Error
	unreadable        bool
}

func (m *Model) gatherExports() []exporter {
	names := m.Names()
	all := make([]exporter, len(names))
	inParallel(len(names), func(i int) {
		a := m.assemble(names[i], "")
		all[i] = exporter{name: names[i], environment: a.environment, unreadable: len(a.node.mistakes) > 0}
		if len(a.mistakes) > 0 {
			all[i].broken = a.mistakes[0]
			return
		}
		r := a.resolver()
		defer r.release()
		r.quiet, r.forExports = true, true
		all[i].exports = r.resolveRoot(a.exports(), "exports")
	})
	return all
}

// question is a query with all that its answer depends on.
type question struct {
	query                 *query
	environment, operands string
}

func (r *resolver) answer(q *query, at *cell) (*cell, *failure) {
	if r.forExports {
		return nil, r.mistake(diag.Errorf(at.pos, "an export depends on an inventory query").WithHint("export the plain parameter instead"))
	}
	operands := make(value.Tuple, len(q.tests))
	for i, t := range q.tests {
		if operands[i] = t.constant; t.own != nil {
			target, failed := r.lookup(t.own, at)
			if failed != nil {
				return nil, failed
			}
			if operands[i], failed = r.resolveWhole(target); failed != nil {
				return nil, failed
			}
		}
	}
	key := question{q, r.environment, value.Repr(operands)}
	if known, asked := r.answers.Load(key); asked {
		return known.(*cell), nil
	}
	answer, blame, err := r.ask(q, operands)
	if err != nil {
		wrapped := diag.Errorf(err.Pos, "the inventory query at %s needs the node '%s', where %s", at.pos, blame, err.Message)
		return nil, r.mistake(wrapped.WithToken(err.Token).WithHint("%s", cmp.Or(err.Hint, "+IgnoreErrors leaves out exports that fail")))
	}
	c := cellOf(answer, at.pos)
	if at.shared {
		r.answers.Store(key, c)
	}
	return c, nil
}

func (r *resolver) ask(q *query, operands []value.Value) (answer value.Value, blame string, err *diag.Error) {
	values, names := &value.Dict{}, &value.List{}
	for _, node := range r.exports() {
		if (node.unreadable && r.IgnoreFailedNodes) || (!node.unreadable && !q.allEnvironments && node.environment != r.environment) {
			continue
		}
		err = node.broken
		export := func(path []string) (value.Value, bool) {
			v, found, failed := exported(node.exports, path)
			if failed != nil && !q.ignoreErrors {
				err = cmp.Or(err, failed.err)
			}
			return v, found
		}
		fits := true
		for i, t := range q.tests {
			v, found := export(t.export)
			if passes := found && value.Equal(v, operands[i]) != t.negated; t.orPrevious {
				fits = fits || passes
			} else {
				fits = fits && passes
			}
		}
		if q.wanted == nil && fits {
			names.Append(node.name)
		} else if q.wanted != nil {
			if v, found := export(q.wanted); found && fits {
				values.Set(node.name, v)
			}
		}
		if err != nil {
			return nil, node.name, err
		}
	}
	if q.wanted == nil {
		return names, "", nil
	}
	return values, "", nil
}

// exported returns the export at path, less the parts that failed, and the first of those.
func exported(v value.Value, path []string) (export value.Value, found bool, failed *failure) {
	for _, key := range path {
		if _, isFailure := v.(*failure); isFailure {
			break
		}
		dict, _ := v.(*value.Dict)
		if v, found = dict.Find(key); !found {
			return nil, false, nil
		}
	}
	if failed = firstFailure(v); failed != nil {
		v, found = withoutFailures(v)
		return v, found, failed
	}
	return v, true, nil
}

func withoutFailures(v value.Value) (value.Value, bool) {
	switch v := v.(type) {
	case *failure:
		return nil, false
	case *value.Dict:
		kept := &value.Dict{}
		for key, item := range v.All() {
			if item, sound := withoutFailures(item); sound {
				kept.Set(key, item)
			}
		}
		return kept, true
	case *value.List:
		kept := &value.List{}
		for _, item := range v.Items {
			if item, sound := withoutFailures(item); sound {
				kept.Append(item)
			}
		}
		return kept, true
	}
	return v, true
}
