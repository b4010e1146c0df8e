package master

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

// A value of several lines makes the whole argument positional, as it does on Salt.
var keywordPattern = regexp.MustCompile(`^([\pL_][\pL\pN_.-]*)=((?:[^=\n].*)?)\n?$`)

// ParseCall reads the arguments of a function as Salt's commands do: name=value is a keyword, and
// values are YAML, but for the keywords that are named as verbatim.
func ParseCall(function string, words, verbatim []string) salt.Call {
	call := salt.Call{Function: function, Keywords: &value.Dict{}, Published: true}
	for _, word := range words {
		switch pair := keywordPattern.FindStringSubmatch(word); {
		case pair == nil:
			call.Args = append(call.Args, parseValue(word))
		case slices.Contains(verbatim, pair[1]):
			call.Keywords.Set(pair[1], pair[2])
		default:
			call.Keywords.Set(pair[1], parseValue(pair[2]))
		}
	}
	return call
}

// parseValue keeps as text all that is YAML only by accident, such as a command with a colon or a comment.
func parseValue(text string) value.Value {
	bare := strings.TrimSpace(text)
	switch {
	case text == "None":
		return nil
	case bare == "", bare == "---", bare == "...", text == "|", text == "!", strings.ContainsAny(text, "\t\r\n"),
		strings.Contains(bare, "_") && strings.Trim(bare, "0123456789_") == "":
		return text
	}
	node, err := data.ParseYAML(text, "", false)
	if err != nil {
		return text
	}
	parsed, hasComment := node.Value, strings.Contains(text, "#")
	switch parsed.(type) {
	case nil, string:
		if !hasComment {
			return parsed
		}
	case *value.Dict:
		if hasComment || text[0] == '{' {
			return parsed
		}
	case *value.List:
		if hasComment || text[0] == '[' {
			return parsed
		}
	case value.Time, value.Bytes:
	default:
		return parsed
	}
	return text
}

// parseCalls reads "f1,f2 a b , c": several functions, whose arguments are parted by the separator.
func parseCalls(functions string, words []string, separator string, verbatim []string) ([]salt.Call, error) {
	names := strings.Split(functions, ",")
	if len(names) == 1 {
		return []salt.Call{ParseCall(functions, words, verbatim)}, nil
	}
	groups := [][]string{nil}
	standsAlone := len(words)-len(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == separator })) == len(names)-1
	for _, word := range words {
		pieces := []string{word}
		if word == separator || !standsAlone {
			pieces = strings.Split(word, separator)
		}
		for i, piece := range pieces {
			if i > 0 {
				groups = append(groups, nil)
			}
			if piece != "" || word == "" {
				groups[len(groups)-1] = append(groups[len(groups)-1], piece)
			}
		}
	}
	if len(groups) < len(names) {
		return nil, errors.New("Cannot execute compound command without defining all arguments.")
	} else if len(groups) > len(names) {
		return nil, errors.New("Cannot execute compound command with more arguments than commands.")
	}
	calls := make([]salt.Call, len(names))
	for i, name := range names {
		calls[i] = ParseCall(name, groups[i], verbatim)
	}
	return calls, nil
}

// checkRestricted refuses the keywords with which Salt reads a file of the caller's choice.
// No function here takes them, but this does not rest on that.
func checkRestricted(call salt.Call) error {
	for _, key := range []string{"localconfig", "file_roots", "pillar_roots", "module_dirs", "roster_file", "cache_name"} {
		if call.Keywords.Has(key) {
			return fmt.Errorf("%s= is refused, since it would use a file on the controller", key)
		}
	}
	return nil
}
