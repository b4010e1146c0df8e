package templar

import (
	"errors"

	"github.com/slipway-project/slipway/internal/value"
)

var errTooEarly = errors.New("this cannot be worked out before the work that precedes it")

// Lookahead watches an evaluation that is made before its turn. It lets nothing run that has an
// effect or reads the world, so a spoilt evaluation can be thrown away and made again later.
type Lookahead struct {
	// Unknown names a variable that the preceding work will set.
	Unknown string
	// IsSpoilt is set once the result may differ from what it would be in its turn.
	IsSpoilt bool
	// IsOver lifts the watch.
	IsOver bool
}

// Watched puts a new scope under the lookahead, which may be nil.
func (s *Scope) Watched(l *Lookahead) *Scope {
	if s.lookahead = l; l != nil && l.Unknown != "" {
		s.vars = watchedVars{s.vars, l}
	}
	return s
}

// spoil returns an error if a lookahead is under way.
func (l *Lookahead) spoil() error {
	if l == nil || l.IsOver {
		return nil
	}
	l.IsSpoilt = true
	return errTooEarly
}

type watchedVars struct {
	Vars
	lookahead *Lookahead
}

func (w watchedVars) Raw(name string) (value.Value, bool, error) {
	if name == w.lookahead.Unknown {
		if err := w.lookahead.spoil(); err != nil {
			return nil, false, err
		}
	}
	return w.Vars.Raw(name)
}

func (w watchedVars) Names() []string {
	_ = w.lookahead.spoil() // the names are harmless, but may lack one
	return w.Vars.Names()
}
