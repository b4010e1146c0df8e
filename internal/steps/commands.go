package steps

import (
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

// shellPiece is a quoted string, an escape, a comment, a redirection, or else one character.
var shellPiece = regexp.MustCompile(`(?s)'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?m:^|[ \t]+)#[^\n]*|<<|(?:[ \t]\d|&)?[<>]+&?[ \t]*[^\s;&|]+|&&|.`)

// plainCommands returns the commands of shell code whose words are all written out. isStraight says
// that the code has no branch, loop or pipe, so that each is run for its own sake.
func plainCommands(code string) (commands [][]string, isStraight bool) {
	var text strings.Builder
	isPlain, isStraight := true, true
	finish := func() {
		words, err := shellwords.Split(text.String())
		for len(words) > 0 && slices.Contains(strings.Fields("if then elif else while until for case do ! {"), words[0]) {
			words, isStraight = words[1:], false
		}
		if err == nil && isPlain && len(words) > 0 {
			commands = append(commands, words)
		}
		text.Reset()
		isPlain = true
	}
	for _, piece := range shellPiece.FindAllString(code, -1) {
		switch bare := strings.TrimLeft(piece, " \t0123456789"); {
		case piece == "<<" || piece == "`" || (piece == "(" && !isPlain): // only a shell can tell where these end
			return commands, false
		case piece == ";" || piece == "\n" || piece == "&&":
			finish()
		case piece == "|" || piece == "&" || piece == "(" || piece == ")":
			isStraight = false
			finish()
		case piece == "\\\n" || (len(piece) > 1 && strings.ContainsAny(bare[:1], "#<>&")):
		default:
			isPlain = isPlain && (piece[0] == '\'' || !strings.ContainsAny(piece, "$`"))
			text.WriteString(piece)
		}
	}
	finish()
	return commands, isStraight
}
