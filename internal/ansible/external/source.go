package external

import (
	"bytes"
	"regexp"
	"strings"
)

// source is one Python file.
type source struct {
	// name is its dotted name, and origin is where it is on the controller.
	name, origin string
	isPackage    bool
	text         []byte
}

func (s *source) archivePath() string {
	path := strings.ReplaceAll(s.name, ".", "/")
	if s.isPackage {
		return path + "/__init__.py"
	}
	return path + ".py"
}

// code returns the text with its comments and strings blanked, and its continued lines joined.
// Every byte keeps its offset. An f-string is kept, since it holds code.
func (s *source) code() string {
	text := bytes.Clone(s.text)
	if bytes.HasPrefix(text, []byte("\uFEFF")) {
		copy(text, "\n\n\n")
	}
	for i := 0; i < len(text); i++ {
		end := i
		switch text[i] {
		case '#':
			for end < len(text) && text[end] != '\n' {
				end++
			}
		case '\\':
			end = min(len(text), i+2)
			if bytes.HasPrefix(text[i:], []byte("\\\r\n")) {
				end++
			}
		case '"', '\'':
			if end = endOfString(text, i); i > 0 && text[i-1] == 'f' {
				i = end - 1
				continue
			}
		}
		if end > i {
			copy(text[i:end], bytes.Repeat([]byte{' '}, end-i))
			i = end - 1
		}
	}
	return string(text)
}

func endOfString(text []byte, start int) int {
	quote := text[start : start+1]
	if triple := bytes.Repeat(quote, 3); bytes.HasPrefix(text[start:], triple) {
		quote = triple
	}
	for i := start + len(quote); i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if bytes.HasPrefix(text[i:], quote) {
			return i + len(quote)
		}
	}
	return len(text)
}

// imported is one name in an import statement.
type imported struct {
	// member is empty for "import module". boundAs is how the code refers to what it imported.
	module, member, boundAs string
	offset                  int
}

var importPattern = regexp.MustCompile(`(?m)(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*(\([^)]*\)|[^\n;]*)`)

// imports lists every import in code, whether or not it is conditional, with absolute names.
func (s *source) imports(code string) (found []imported) {
	for _, at := range importPattern.FindAllStringSubmatchIndex(code, -1) {
		for clause := range strings.SplitSeq(strings.Trim(code[at[4]:at[5]], "()"), ",") {
			words := strings.Fields(clause)
			if len(words) == 0 {
				continue
			}
			one := imported{module: words[0], boundAs: words[len(words)-1], offset: at[4]}
			if at[2] >= 0 {
				one.module, one.member = s.absolute(code[at[2]:at[3]]), words[0]
			}
			found = append(found, one)
		}
	}
	return found
}

func (s *source) absolute(module string) string {
	rest := strings.TrimLeft(module, ".")
	up := len(module) - len(rest)
	if up == 0 {
		return module
	}
	if s.isPackage {
		up--
	}
	parts := strings.Split(s.name, ".")
	return strings.Trim(strings.Join(parts[:max(0, len(parts)-up)], ".")+"."+rest, ".")
}
