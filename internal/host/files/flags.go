package files

import (
	"context"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
)

// flagLetters are chattr's letters in lsattr's order.
const flagLetters = "suSDiadAcEjItTeCxFNPVm"

func flagBit(index int) uint32 {
	return 1 << [len(flagLetters)]int{0, 1, 3, 16, 4, 5, 6, 7, 2, 11, 14, 12, 15, 17, 19, 23, 25, 30, 28, 29, 20, 10}[index]
}

// Flags returns the letters that lsattr shows for a file or folder.
func Flags(path string) (string, error) {
	bits, err := readFlags(path)
	var letters []byte
	for i := range len(flagLetters) {
		if bits&flagBit(i) != 0 {
			letters = append(letters, flagLetters[i])
		}
	}
	return string(letters), err
}

func (e *Editor) setFlags(ctx context.Context, path, want string) ([]Change, error) {
	letters := strings.TrimLeft(want, "+-=")
	if letters == "" {
		return nil, nil
	}
	var bits uint32
	for _, letter := range letters {
		index := strings.IndexRune(flagLetters, letter)
		if index < 0 {
			return nil, fmt.Errorf("chattr failed: '%c' is not a file attribute", letter)
		}
		bits |= flagBit(index)
	}
	have, err := readFlags(path)
	if err != nil {
		return nil, fmt.Errorf("chattr failed: %w", err)
	}
	switch want[0] {
	case '+':
		bits |= have
	case '-':
		bits = have &^ bits
	default:
		want = "=" + letters
	}
	if bits == have {
		return nil, nil
	}
	before, _ := Flags(path)
	if err := change.Apply(ctx, change.Attributes(path), func() error { return writeFlags(path, bits) }); err != nil {
		return nil, fmt.Errorf("chattr failed: %w", err)
	}
	return []Change{{"attributes", before, want}}, nil
}
