package source

import (
	"errors"
	"slices"
)

// Format is a way to read a source.
type Format struct {
	// Name may be one of host_list, advanced_host_list, script, auto, yaml, toml and ini, which the loader has itself.
	Name string
	// Load is set for any other. It returns ErrNoSource for a source that is not of its kind.
	Load func(source string) error
}

// reading is the way in which the loader itself would read a source.
type reading struct {
	format string
	read   func() error
}

func failedReading(format string, err error) reading {
	return reading{format, func() error { return err }}
}

func (l *Loader) enabled(format string) bool {
	return slices.ContainsFunc(l.Formats, func(f Format) bool { return f.Name == format && f.Load == nil })
}

// readInTurn offers a source to each of the other formats and to own, in the order of Formats, until one has read it.
func (l *Loader) readInTurn(source string, own reading) error {
	var turns []func() error
	hasTurn := false
	for _, format := range l.Formats {
		if format.Load != nil {
			turns = append(turns, func() error { return format.Load(source) })
		} else if format.Name == own.format && !hasTurn {
			turns, hasTurn = append(turns, own.read), true
		}
	}
	if !hasTurn {
		turns = append(turns, own.read)
	}
	outcome := ErrNoSource
	for _, turn := range turns {
		err := turn()
		if err == nil {
			return nil
		}
		if errors.Is(outcome, ErrNoSource) {
			outcome = err
		}
	}
	return outcome
}
