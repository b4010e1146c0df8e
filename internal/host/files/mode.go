package files

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
)

const allPermissions = 0o7777

// Mode is a wanted mode: a number, or chmod's symbolic form. The zero Mode changes nothing.
type Mode struct{ steps []modeStep }

// modeStep is one operator of a symbolic mode. A numeric mode is "=" with fixed bits.
type modeStep struct {
	who      uint32 // the bits that the step may touch
	operator byte
	letters  string
	fixed    uint32
	umasked  bool
}

// ExactMode returns the Mode that sets exactly these bits.
func ExactMode(bits uint32) Mode {
	return Mode{[]modeStep{{who: allPermissions, operator: '=', fixed: bits & allPermissions}}}
}

// ParseMode reads "0644" or "u=rwX,go-w".
func ParseMode(text string) (Mode, error) {
	if bits, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(text), "0o"), 8, 32); err == nil {
		return ExactMode(uint32(bits)), nil
	}
	var mode Mode
	for clause := range strings.SplitSeq(text, ",") {
		rest, everyone := strings.CutPrefix(clause, "a")
		if !everyone {
			rest = strings.TrimLeft(clause, "ugo")
		}
		var who uint32
		for _, class := range clause[:len(clause)-len(rest)] {
			who |= map[rune]uint32{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': allPermissions}[class]
		}
		umasked := who == 0
		if umasked {
			who = allPermissions
		}
		for rest != "" {
			if !strings.Contains("+-=", rest[:1]) {
				return Mode{}, fmt.Errorf("bad symbolic permission for mode: %s", clause)
			}
			after := strings.TrimLeft(rest[1:], "rwxXstugo")
			mode.steps = append(mode.steps, modeStep{who: who, operator: rest[0], letters: rest[1 : len(rest)-len(after)], umasked: umasked})
			rest = after
		}
	}
	return mode, nil
}

// Apply returns the permissions that a file with the current ones ends up with.
func (m Mode) Apply(current uint32, isDir bool) uint32 {
	for _, step := range m.steps {
		switch bits := step.bits(current, isDir) & step.who; step.operator {
		case '=':
			current = current&^step.who | bits
		case '+':
			current |= bits
		case '-':
			current &^= bits
		}
	}
	return current
}

func (s modeStep) bits(current uint32, isDir bool) uint32 {
	const everyone = 0o111 // times a triplet, spreads it over user, group and others
	bits, plain := s.fixed, uint32(0)
	for _, letter := range s.letters {
		switch letter {
		case 'r', 'w', 'x':
			plain |= everyone << strings.IndexRune("xwr", letter)
		case 'u', 'g', 'o':
			bits |= everyone * (current >> (3 * strings.IndexRune("ogu", letter)) & 7)
		case 's':
			bits |= 0o6000
		case 't':
			bits |= 0o1000
		case 'X':
			if isDir || current&everyone != 0 {
				bits |= everyone
			}
		}
	}
	if s.umasked {
		plain &^= Umask()
	}
	return bits | plain
}

// Umask reads the process's umask without setting it, which would race with other requests.
func Umask() uint32 {
	status, _ := os.ReadFile("/proc/self/status")
	_, text, found := strings.Cut(string(status), "\nUmask:")
	if !found {
		shell, _ := process.Environment{}.Run(context.Background(), "/bin/sh", "-c", "umask")
		text = shell.Stdout
	}
	var mask uint32
	if _, err := fmt.Sscanf(text, "%o", &mask); err != nil {
		return 0o077
	}
	return mask
}
