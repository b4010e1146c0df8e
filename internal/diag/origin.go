package diag

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// cause is one link of an error's chain that has a line of its own.
type cause struct {
	message string
	pos     Pos
	token   string
}

// Origins formats err as ansible-core does from 2.19: the message, then each of its causes with its place.
// Only the line itself is quoted, since those around it may hold secrets.
func Origins(err error) string {
	flat, causes := Locate(err), causesOf(err)
	var out strings.Builder
	out.WriteString(flat.Message + "\n")
	for i, c := range causes {
		if i > 0 {
			out.WriteString("<<< caused by >>>\n")
		}
		if i+1 < len(causes) {
			if own, isCut := strings.CutSuffix(c.message, ": "+causes[i+1].message); isCut {
				c.message = own + "."
			}
		}
		if len(causes) > 1 {
			out.WriteString("\n" + c.message + "\n")
		}
		writeOrigin(&out, c, flat.IsSecret)
	}
	if flat.Hint != "" {
		out.WriteString("hint: " + flat.Hint + "\n")
	}
	return Printable(out.String())
}

// causesOf lists the places in err's chain, outermost first. Links on one line count as one.
func causesOf(err error) (causes []cause) {
	message := err.Error()
	for ; err != nil; err = errors.Unwrap(err) {
		link, isLink := err.(*Error) //nolint:errorlint // this loop walks the chain itself
		if isLink && link.Statement.IsKnown() {
			return append(causes, cause{link.Message, link.Statement, ""})
		}
		if !isLink || !link.Pos.IsKnown() {
			continue
		}
		last := len(causes) - 1
		switch {
		case last < 0:
			causes = append(causes, cause{message, link.Pos, link.Token})
		case causes[last].pos.File == link.Pos.File && causes[last].pos.Line == link.Pos.Line:
			causes[last].pos, causes[last].token = link.Pos, link.Token
		default:
			causes = append(causes, cause{link.Message, link.Pos, link.Token})
		}
	}
	return causes
}

func writeOrigin(out *strings.Builder, c cause, isSecret bool) {
	lines := SourceLines(c.pos.File)
	if c.pos.Line < 1 || c.pos.Line > len(lines) {
		fmt.Fprintf(out, "Origin: %s\n\n", c.pos)
		return
	}
	pos, width := FindToken(lines, c.pos, c.token)
	fmt.Fprintf(out, "Origin: %s\n\n", pos)
	if isSecret || IsUnderNoLog(lines, pos.Line) {
		return
	}
	line, column := excerpt(lines, pos, width)
	number := strconv.Itoa(pos.Line)
	fmt.Fprintf(out, "%s %s\n", number, line)
	if pos.Column > 0 {
		fmt.Fprintf(out, "%s^ column %d\n", strings.Repeat(" ", len(number)+1+column), pos.Column)
	}
	out.WriteString("\n")
}
