package compile

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// declare reads one ID's states. It returns nil if they are malformed.
func (l *loader) declare(f file, entry yaml.Entry) *declaration {
	id, pos, before := entry.Name(), f.Pos(entry.Key), len(l.mistakes)
	if _, isText := value.AsString(entry.Key.Value); !isText {
		l.fail(pos, "ID '%s' in SLS '%s' is not formed as a string, but is a %s. It may need to be quoted.",
			id, f.sls, value.TypeName(entry.Key.Value))
		return nil
	} else if strings.HasPrefix(id, "__") {
		l.high.warn(diag.Errorf(pos, "the ID '%s' in SLS '%s' starts with '__', so its states do not run", id, f.sls))
		return nil
	}
	if short, isText := value.AsString(entry.Value.Value); isText && strings.Contains(short, ".") {
		parts := strings.Split(short, ".")
		return &declaration{id: id, sls: f.sls, env: f.env, pos: pos, states: []*state{{parts[0], []value.Value{parts[1]}}}}
	} else if !entry.Value.IsDict() {
		l.fail(pos, "ID %s in SLS %s is not a dictionary", id, f.sls).underline(id).
			hint("indent a state such as 'pkg.installed' below the ID")
		return nil
	}
	d := l.read(f, entry)
	for _, s := range d.states {
		l.mistakes = append(l.mistakes, l.high.verify(d, s)...)
	}
	if len(l.mistakes) > before {
		return nil
	}
	return d
}

// read takes the body of a declaration or an extension apart. As in Salt, the states that are written
// with a dot come last, and their function after their arguments.
func (l *loader) read(f file, entry yaml.Entry) *declaration {
	d := &declaration{id: entry.Name(), sls: f.sls, env: f.env, pos: f.Pos(entry.Key)}
	var dotted []*state
	for _, body := range entry.Value.Entries {
		key := body.Name()
		items, _ := value.AsSlice(body.Value.Value)
		parts := strings.Split(key, ".")
		s := &state{parts[0], slices.Clone(items)}
		switch {
		case key == "__sls__":
			d.sls = value.Str(body.Value.Value)
		case key == "__env__":
			d.env = value.Str(body.Value.Value)
		case strings.HasPrefix(key, "__"):
		case body.Value.IsNull():
			l.fail(f.Pos(body.Key), "ID '%s' in SLS '%s' contains a short declaration (%s) with a trailing colon. When not "+
				"passing any arguments to a state, the colon must be omitted.", d.id, f.sls, key).underline(key)
		case !body.Value.IsList():
			l.fail(f.Pos(body.Key), "State '%s' in SLS '%s' is not formed as a list", d.id, f.sls).underline(key).
				hint("start each argument with a dash and a space")
		case slices.ContainsFunc(slices.Concat(d.states, dotted), func(other *state) bool { return other.module == s.module }):
			l.fail(f.Pos(body.Key), "ID '%s' in SLS '%s' contains multiple state declarations of the same type", d.id, f.sls).
				underline(key).hint("give the second '%s' state an ID of its own", s.module)
		case len(parts) > 1:
			s.items = append(s.items, parts[1])
			dotted = append(dotted, s)
		default:
			d.states = append(d.states, s)
		}
	}
	d.states = append(d.states, dotted...)
	return d
}
