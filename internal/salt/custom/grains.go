package custom

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

const giveIt = "give the grain in the inventory's variable 'grains', the roster or the minion's configuration"

// Grains are those that files of _grains may set, which could not be run on a host.
type Grains struct {
	grains []grain
	// opaque is the refusal for a file whose grains cannot be told without running it.
	opaque error
}

// grain is one that a file may set. A name that ends in "*" stands for all that start so.
type grain struct {
	name string
	file *File
	why  error
}

// Grains reads the files that could not be run. Each comes with the reason.
func (c *Code) Grains(unrun map[*File]error) *Grains {
	g := &Grains{}
	for _, file := range c.Library("grains").Files {
		why := unrun[file]
		if why == nil {
			continue
		}
		names, areAll := grainNames(file.Text)
		for _, name := range names {
			g.grains = append(g.grains, grain{name, file, why})
		}
		if !areAll {
			g.opaque = notRun("any grain may be set by", file, why).WithHint("let that file run, or take it out of the tree")
		}
	}
	return g
}

func notRun(what string, file *File, why error) *diag.Error {
	message := fmt.Sprintf("%s custom Python code (%s), which could not be run: %v", what, file.Shown, why)
	return &diag.Error{Message: message, Cause: ErrNotRun}
}

// Check refuses a host's grains if one may be overridden. As in Salt, the grains that
// the operator has given win over custom code, so they are safe.
func (g *Grains) Check(all, given *value.Dict) error {
	if g.opaque != nil {
		return g.opaque
	}
	for _, name := range all.Names() {
		if err := g.CheckAbsent(name); err != nil && !given.Has(name) {
			return err
		}
	}
	return nil
}

// CheckAbsent refuses to take a grain for absent if custom code may set it.
func (g *Grains) CheckAbsent(name string) error {
	for _, grain := range g.grains {
		prefix, isFamily := strings.CutSuffix(grain.name, "*")
		if name == grain.name || isFamily && strings.HasPrefix(name, prefix) {
			return notRun(fmt.Sprintf("the grain '%s' is set by", name), grain.file, grain.why).WithHint(giveIt)
		}
	}
	return nil
}

// functionBodies returns the text of the wanted top-level functions of a Python file, by its name.
func functionBodies(source string, isWanted func(name string) bool) map[string]string {
	bodies, current := map[string]string{}, ""
	heading := regexp.MustCompile(`^def\s+(\w+)`)
	for line := range strings.Lines(strings.TrimPrefix(source, "\ufeff")) {
		if strings.HasPrefix(line, "def") && heading.MatchString(line) {
			current = heading.FindStringSubmatch(line)[1]
		} else if strings.HasPrefix(line, "class ") {
			current = ""
		}
		if isWanted(current) && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			bodies[current] += line
		}
	}
	return bodies
}

// grainNames returns the keys of the dicts that a grains module's public functions return. areAll is false
// unless every key is a literal, or starts with one, in which case no other grain can come from the module.
// A key that is computed after its start, such as "disk_%s" % name, is returned as "disk_*".
func grainNames(source string) (names []string, areAll bool) {
	areAll = true
	returns := regexp.MustCompile(`(?m)(?:^|:)[ \t]*return\b[ \t]*`)
	for function, body := range functionBodies(source, func(name string) bool { return name != "" }) {
		if strings.HasPrefix(function, "_") {
			continue
		}
		for _, at := range returns.FindAllStringIndex(body, -1) {
			keys, isPlain := returnedKeys(body, body[at[1]:])
			names, areAll = append(names, keys...), areAll && isPlain
		}
	}
	return names, areAll
}

// returnedKeys reads the expression at the start of text: nothing, a dict or a variable of the function's body.
func returnedKeys(body, text string) (keys []string, isPlain bool) {
	expression := firstLine(text)
	switch {
	case expression == "" || expression == "None":
		return nil, true
	case !regexp.MustCompile(`^\w+$`).MatchString(expression):
		return literalKeys(text)
	}
	isPlain, isAssigned := true, false
	subscript := regexp.MustCompile(`^\[u?['"]([^'"]+)['"]\]`)
	prefixed := regexp.MustCompile(`^\[[uf]?['"](\w+)(?:[%{]|['"]\s*\+)`)
	uses := regexp.MustCompile(`(return[ \t]+)?\b` + expression + `\b[ \t]*`)
	for _, at := range uses.FindAllStringSubmatchIndex(body, -1) {
		lineStart := strings.LastIndexByte(body[:at[0]], '\n') + 1
		isStatement := strings.TrimSpace(body[lineStart:at[0]]) == ""
		isArgument := strings.HasSuffix(strings.TrimRight(body[:at[0]], " "), "(") || strings.HasSuffix(body[:at[0]], ", ")
		rest := body[at[1]:]
		switch match := subscript.FindStringSubmatch(rest); {
		case at[2] >= 0:
		case prefixed.MatchString(rest):
			keys = append(keys, prefixed.FindStringSubmatch(rest)[1]+"*")
		case match != nil:
			keys = append(keys, match[1])
		case strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, "=="):
			more, isLiteral := literalKeys(strings.TrimLeft(rest[1:], " \t"))
			keys, isPlain, isAssigned = append(keys, more...), isPlain && isLiteral, true
		case isStatement || isArgument || strings.HasPrefix(rest, "[") || strings.HasPrefix(rest, ".update"):
			isPlain = false
		}
	}
	return keys, isPlain && isAssigned
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	line, _, _ = strings.Cut(line, "#")
	return strings.TrimSpace(line)
}

// literalKeys returns the keys of the dict that text starts with, if each is a string and nothing follows the dict.
func literalKeys(text string) (keys []string, isLiteral bool) {
	if !strings.HasPrefix(text, "{") {
		return nil, firstLine(text) == "dict()"
	}
	tokens := regexp.MustCompile(`'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|#.*|\w+|\S`)
	depth, wantsKey, wantsColon := 0, true, false
	for _, at := range tokens.FindAllStringIndex(text, -1) {
		token := text[at[0]:at[1]]
		switch {
		case token[0] == '#':
		case wantsColon && token != ":":
			return keys, false
		case wantsColon:
			wantsColon = false
		case depth == 1 && token == "}":
			return keys, firstLine(text[at[1]:]) == ""
		case depth == 1 && wantsKey && len(token) > 1 && strings.ContainsAny(token[:1], `'"`):
			keys, wantsKey, wantsColon = append(keys, token[1:len(token)-1]), false, true
		case depth == 1 && wantsKey:
			return keys, false
		case depth == 1 && token == ",":
			wantsKey = true
		case token == "{" || token == "[" || token == "(":
			depth++
		case token == "}" || token == "]" || token == ")":
			depth--
		}
	}
	return keys, false
}
