package reference

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Documented describes a module that is not native, from the documentation in its file. It runs no Python.
func Documented(catalog *plugins.Catalog, name, file string) (*module.Spec, error) {
	doc, err := documentation(file, "DOCUMENTATION")
	if err != nil {
		return nil, err
	}
	collection, short := plugins.Split(name)
	spec := &module.Spec{Name: short, Collection: collection, Summary: prose(doc.Get("short_description"))}
	spec.CheckMode = doc.GetDict("attributes").GetDict("check_mode").GetString("support") != "none"
	options := &value.Dict{}
	for _, fragment := range texts(doc.Get("extends_documentation_fragment")) {
		shared, err := readFragment(catalog, fragment)
		if err != nil {
			return nil, err
		}
		options.Update(shared.GetDict("options").Copy())
	}
	options.Update(doc.GetDict("options").Copy())
	for _, name := range options.Names() {
		o := options.GetDict(name)
		spec.Options = append(spec.Options, module.Option{
			Name: name, Aliases: texts(o.Get("aliases")), Choices: texts(o.Get("choices")), Required: value.Truthy(o.Get("required")),
			Type: module.Type(o.GetString("type")), Elements: module.Type(o.GetString("elements")),
			Default: o.Get("default"), Doc: prose(o.Get("description")),
		})
	}
	return spec, nil
}

var summaryLine = regexp.MustCompile(`(?m)^\s*short_description: *["']?(.*?)["']?\s*$`)

// Summary returns the one line that describes the module in a file, or "".
func Summary(file string) string {
	text, _ := os.ReadFile(file) // a list goes on without it
	if match := summaryLine.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

// readFragment returns options that several modules share. Its name may end in that of a part of its file.
func readFragment(catalog *plugins.Catalog, name string) (*value.Dict, error) {
	candidates := [][2]string{{name, "DOCUMENTATION"}}
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		candidates = append(candidates, [2]string{name[:dot], strings.ToUpper(name[dot+1:])})
	}
	for _, candidate := range candidates {
		file, short := "", module.ShortName(candidate[0])
		if plugins.IsQualified(short) {
			file = catalog.InCollection("doc_fragments", short)
		} else if core := catalog.CoreDir(); core != "" {
			file = filepath.Join(core, "plugins", "doc_fragments", short+".py")
		}
		if _, err := os.Stat(file); err == nil {
			return documentation(file, candidate[1])
		}
	}
	return nil, diag.Errorf(diag.Pos{}, "the documentation fragment %s was not found", name).
		WithHint("it is part of a collection, or of ansible-core, which must be installed")
}

// documentation reads the YAML that a Python file assigns to a variable, or that a file beside it has under that key.
func documentation(file, variable string) (*value.Dict, error) {
	if beside, err := os.ReadFile(strings.TrimSuffix(file, filepath.Ext(file)) + ".yml"); err == nil {
		all, err := parseDict(beside, file)
		return all.GetDict(variable), err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	assignment := regexp.MustCompile(`(?ms)^\s*` + regexp.QuoteMeta(variable) + `\s*=\s*([ru]?)(?:"""(.*?)"""|'''(.*?)''')`)
	match := assignment.FindStringSubmatch(string(text))
	if match == nil {
		return nil, diag.Errorf(diag.Pos{File: file}, "this file has no %s", variable)
	}
	written := cmp.Or(match[2], match[3])
	if match[1] != "r" {
		written = strings.NewReplacer(`\\`, `\`, "\\\n", "", `\"`, `"`, `\'`, `'`).Replace(written)
	}
	return parseDict([]byte(written), file)
}

func parseDict(text []byte, file string) (*value.Dict, error) {
	node, err := yaml.Parse(text, "", yaml.Dialect{})
	if err != nil {
		return nil, diag.Errorf(diag.Pos{File: file}, "its documentation cannot be read: %v", err)
	}
	if !node.IsDict() {
		return &value.Dict{}, nil
	}
	return node.Value.(*value.Dict), nil
}

// texts returns a list's items, a dict's keys or a lone value.
func texts(v value.Value) (all []string) {
	items, isList := value.AsSlice(v)
	if table, isDict := v.(*value.Dict); isDict {
		items = table.Keys()
	} else if !isList && v != nil {
		items = []value.Value{v}
	}
	for _, item := range items {
		all = append(all, value.Str(item))
	}
	return all
}

var markup = regexp.MustCompile(`\b(?:[BCEIMOUV]|RV)\(([^()]*)\)`)

func prose(v value.Value) string { return markup.ReplaceAllString(strings.Join(texts(v), " "), "$1") }
