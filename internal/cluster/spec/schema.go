package spec

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Schema is the JSON Schema of the file. It is also what Load checks, so an editor and Slipway agree.
//
//go:embed schema.json
var Schema string

var oddNumber = regexp.MustCompile(`^[-+]?0[0-9]|:`)

// rule is the part of JSON Schema that Schema uses. A library would not know a mistake's line.
type rule struct {
	Ref                  string `json:"$ref"`
	Description          string
	Type                 typeNames
	Enum                 []any
	Pattern              string
	Minimum, Maximum     *int64
	MinItems, MaxItems   int
	Required             []string
	Items, PropertyNames *rule
	Properties           map[string]*rule
	AdditionalProperties json.RawMessage
	Definitions          map[string]*rule
}

type typeNames []string

func (t *typeNames) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]string)(t))
}

// shapeCheck collects every way in which a document departs from Schema.
type shapeCheck struct {
	root     rule
	odd      map[diag.Pos]string
	mistakes diag.List
}

// oddNumbers finds the likes of 022 and 1:30, which YAML reads as 18 and 90, and returns each as it is written.
func oddNumbers(data []byte, path string) map[diag.Pos]string {
	const tag = "!odd"
	odd := map[diag.Pos]string{}
	_, _ = yaml.Parse(data, path, yaml.Dialect{ // it has been parsed before
		Retag: func(given, text string) (string, string) {
			if given == "!!int" && oddNumber.MatchString(text) {
				return "!!str", tag + text
			}
			return given, text
		},
		Text: func(text string, pos diag.Pos) value.Value {
			if written, isOdd := strings.CutPrefix(text, tag); isOdd {
				odd[pos] = written
			}
			return text
		},
	})
	return odd
}

func checkShape(document *yaml.Node, odd map[diag.Pos]string) diag.List {
	c := shapeCheck{odd: odd}
	if err := json.Unmarshal([]byte(Schema), &c.root); err != nil {
		return diag.List{err}
	}
	c.check(&c.root, document, "the file")
	return c.mistakes
}

func (c *shapeCheck) refuse(r *rule, n *yaml.Node, format string, args ...any) Mistake {
	return Note(&c.mistakes, n.Pos, format, args...).WithHint("%s", r.Description)
}

func typeOf(n *yaml.Node) string {
	switch n.Value.(type) {
	case *value.Dict:
		return "object"
	case *value.List:
		return "array"
	case string:
		return "string"
	case int64:
		return "integer"
	case bool:
		return "boolean"
	}
	return ""
}

func (c *shapeCheck) check(r *rule, n *yaml.Node, label string) {
	if name, isRef := strings.CutPrefix(r.Ref, "#/definitions/"); isRef {
		r = c.root.Definitions[name]
	}
	if len(r.Type) > 0 && !slices.Contains(r.Type, typeOf(n)) {
		words := map[string]string{"object": "a mapping", "array": "a list", "string": "text", "integer": "a whole number",
			"boolean": "true or false"}
		mistake := c.refuse(r, n, "%s must be %s", label, words[r.Type[0]])
		if given, isText := n.Value.(string); isText &&
			(r.Type[0] == "integer" && yaml.ImplicitTag(given) == "!!int" || r.Type[0] == "boolean" && yaml.ImplicitTag(given) == "!!bool") {
			mistake.WithHint("take the quotes away")
		}
		return
	}
	switch v := n.Value.(type) {
	case *value.Dict:
		c.checkMapping(r, n, label)
	case *value.List:
		if len(n.Items) < r.MinItems {
			c.refuse(r, n, "%s is empty", label)
		} else if r.MaxItems > 0 && len(n.Items) > r.MaxItems {
			c.refuse(r, n, "%s has more than %d items", label, r.MaxItems)
			return
		}
		for _, item := range n.Items {
			c.check(cmp.Or(r.Items, &rule{}), item, "an item of "+label)
		}
	case string:
		if !regexp.MustCompile(r.Pattern).MatchString(v) || v == "" && r.Pattern == "" && len(r.Type) > 0 {
			c.refuse(r, n, "%s cannot be %q", label, v)
		}
	case int64:
		if written, isOdd := c.odd[n.Pos]; isOdd && len(r.Type) > 0 {
			c.refuse(r, n, "YAML reads %s as %d", written, v).WithHint("write a number with no zero in front, and put text in quotes")
		} else if r.Minimum != nil && v < *r.Minimum || r.Maximum != nil && v > *r.Maximum {
			c.refuse(r, n, "%s cannot be %d", label, v)
		}
	}
	var choices []string
	for _, choice := range r.Enum {
		choices = append(choices, fmt.Sprint(choice))
	}
	if given := value.Str(n.Value); len(choices) > 0 && !slices.Contains(choices, given) {
		c.refuse(r, n, "%s cannot be '%s'", label, given).WithHint("it is one of: %s", strings.Join(choices, ", ")).Suggesting(given, choices)
	}
}

func (c *shapeCheck) checkMapping(r *rule, n *yaml.Node, label string) {
	for _, name := range r.Required {
		if n.Get(name).IsNull() {
			c.refuse(cmp.Or(r.Properties[name], r), n, "%s needs '%s'", label, name)
		}
	}
	var others rule
	isClosed := string(r.AdditionalProperties) == "false"
	_ = json.Unmarshal(r.AdditionalProperties, &others) // without a rule, anything goes
	for _, entry := range n.Entries {
		name := entry.Name()
		if r.PropertyNames != nil {
			c.check(r.PropertyNames, entry.Key, "a key of "+label)
		}
		switch known := r.Properties[name]; {
		case known == nil && isClosed:
			names := slices.Sorted(maps.Keys(r.Properties))
			c.refuse(r, entry.Key, "unknown key '%s'", name).WithHint("the keys here are: %s", strings.Join(names, ", ")).Suggesting(name, names)
		case known == nil && len(others.Type) > 0:
			c.check(&others, entry.Value, "'"+name+"'")
		case known != nil && !entry.Value.IsNull(): // a key whose items are all commented out means nothing
			c.check(known, entry.Value, "'"+name+"'")
		}
	}
}
