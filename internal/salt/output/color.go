package output

import (
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

type color string

const (
	red      color = "\x1b[0;31m"
	lightRed color = "\x1b[0;1;31m"
	green    color = "\x1b[0;32m"
	yellow   color = "\x1b[0;1;33m"
	cyan     color = "\x1b[0;36m"
	reset          = "\x1b[0;0m"
)

// painter says whether to use colours.
type painter bool

// paint makes text harmless to a terminal, and colours it. Salt shows an escape character as "?".
func (p painter) paint(c color, text string) string {
	return p.enclose(c, diag.Printable(strings.ReplaceAll(text, "\x1b", "?")))
}

// enclose colours text that is made of painted parts.
func (p painter) enclose(c color, painted string) string {
	if !p {
		return painted
	}
	return string(c) + painted + reset
}
