package compile

import "github.com/slipway-project/slipway/internal/diag"

// report collects mistakes, so that all are shown at once.
type report struct{ mistakes diag.List }

func (r *report) fail(pos diag.Pos, format string, args ...any) advice {
	mistake := diag.Errorf(pos, format, args...)
	r.mistakes = append(r.mistakes, mistake)
	return advice{mistake}
}

// advice adds to a mistake that has been reported.
type advice struct{ mistake *diag.Error }

func (a advice) hint(format string, args ...any) advice {
	return advice{a.mistake.WithHint(format, args...)}
}

func (a advice) underline(token string) advice { return advice{a.mistake.WithToken(token)} }

func (a advice) suggest(name string, known []string) { _ = a.mistake.Suggesting(name, known) }
