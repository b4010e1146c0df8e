package lookup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func (c *call) read(name string) (string, error) {
	path, err := c.FindForLookup("files", name)
	if err != nil {
		return "", fmt.Errorf(c.worded("The 'file' lookup had an issue accessing the file '%s'. %w",
			"Unable to access the file '%s': File not found. %w"), name, err)
	}
	data, _, err := c.Engine().Files.Read(path)
	return string(data), err
}

func file(c *call) ([]value.Value, error) {
	return c.each(func(name string) (value.Value, error) {
		text, err := c.read(name)
		if c.flag("lstrip", false) {
			text = strings.TrimLeftFunc(text, value.IsSpace)
		}
		if c.flag("rstrip", true) {
			text = strings.TrimRightFunc(text, value.IsSpace)
		}
		return text, err
	})
}

func unvault(c *call) ([]value.Value, error) {
	return c.each(func(name string) (value.Value, error) { return c.read(name) })
}

const templateSyntax = "variable_start_string variable_end_string comment_start_string comment_end_string trim_blocks"

func template(c *call) ([]value.Value, error) {
	syntax := &value.Dict{}
	for name := range strings.FieldsSeq(templateSyntax) {
		syntax.Set(name, c.options.Get(name))
	}
	if !c.Engine().Release.Has(rules.TemplateLookupTrims) && syntax.Get("trim_blocks") != nil {
		c.Engine().Warn("The template lookup ignores trim_blocks under the rules of 2.18")
		syntax.Delete("trim_blocks")
	}
	convert := c.flag("convert_data", true)
	if c.Engine().Native {
		convert = c.flag("jinja2_native", false)
	}
	return c.each(func(name string) (value.Value, error) {
		path, err := c.FindForLookup("templates", name)
		if err != nil {
			return nil, fmt.Errorf("the template file %s could not be found for the lookup. %w", name, err)
		}
		return c.LookupFile(path, syntax, vars.Distrust(c.options.GetDict("template_vars")), convert)
	})
}

// fileglob matches only in the last part of each pattern, and in the first folder that has a match.
func fileglob(c *call) ([]value.Value, error) {
	for _, term := range c.terms {
		if _, isText := value.AsString(term); !isText {
			return nil, fmt.Errorf("expected a pattern, not %s", value.TypeName(term))
		}
	}
	return c.gather(func(term string) (paths []value.Value, err error) {
		folder, pattern := filepath.Split(term)
		var dirs []string
		if folder == "" {
			for _, dir := range c.SearchPath() {
				dirs = append(dirs, filepath.Join(dir, "files"), dir)
			}
		} else if dir, err := c.FindForLookup("files", folder); err == nil {
			dirs = []string{dir}
		} else {
			c.Engine().Warn(fmt.Sprintf("Unable to find '%s' in expected paths", strings.TrimSuffix(folder, "/")))
		}
		for i := 0; i < len(dirs) && len(paths) == 0; i++ {
			entries, _ := os.ReadDir(dirs[i]) // a missing folder has no match
			for _, entry := range entries {
				path, hidden := files.Join(dirs[i], entry.Name()), entry.Name()[0] == '.' && !strings.HasPrefix(pattern, ".")
				if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !hidden && pyre.Glob(pattern, entry.Name()) {
					paths = append(paths, path)
				}
			}
		}
		return paths, nil
	})
}

func firstFound(c *call) ([]value.Value, error) {
	terms := c.terms
	if len(terms) == 0 {
		terms = []value.Value{c.options}
	}
	names, err := c.candidates(terms)
	if err != nil {
		return nil, err
	}
	kind, _, _ := c.Vars().Raw(vars.FileKind) // a magic variable cannot fail
	if kind == nil {
		kind = "files"
	}
	for _, name := range names {
		if path, err := c.FindForLookup(value.Str(kind), name); err == nil {
			return []value.Value{filepath.Clean(path)}, nil
		}
	}
	if c.flag("skip", false) {
		return nil, nil
	}
	return nil, diag.Errorf(diag.Pos{}, "No file was found when using first_found.").WithHint("it looked for %s", strings.Join(names, ", "))
}

// candidates lists the names to try. A dict among the terms sets the options from there on.
func (c *call) candidates(terms []value.Value) (names []string, err error) {
	for _, term := range flatten(terms, -1) {
		wanted := term
		if options, isDict := term.(*value.Dict); isDict {
			if err := checkOptions(options, "files paths skip"); err != nil {
				return nil, err
			}
			c.options, wanted = options, options.Get("files")
		}
		fileNames, errFiles := c.splitNames(wanted, ",;")
		dirs, errDirs := c.splitNames(c.options.Get("paths"), ",:;")
		if err := errors.Join(errFiles, errDirs); err != nil {
			return nil, err
		}
		if !value.Truthy(c.options.Get("paths")) {
			names = append(names, fileNames...)
		}
		for _, dir := range dirs {
			for _, name := range fileNames {
				if !filepath.IsAbs(name) {
					name = files.Join(dir, name)
				}
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// splitNames leaves out the names that use something undefined.
func (c *call) splitNames(v value.Value, separators string) (names []string, err error) {
	for _, item := range flatten([]value.Value{v}, -1) {
		item, err := c.Render(item)
		if _, undefined := item.(*value.Undefined); undefined || jinja.IsUndefined(err) || (item == nil && err == nil) {
			continue
		} else if err != nil {
			return nil, err
		}
		if text := value.Str(item); !datafile.HasTemplate(text) {
			names = append(names, strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(separators, r) })...)
		}
	}
	return names, nil
}
