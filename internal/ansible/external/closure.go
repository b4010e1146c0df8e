package external

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/diag"
)

// gap is a use of Ansible's API that the library does not cover.
type gap struct {
	name string
	pos  diag.Pos
}

// closure is a file with all that it imports from the project and from collections.
type closure struct {
	catalog *plugins.Catalog
	// onHost is set for a module, which can import only module_utils.
	onHost  bool
	sources []*source
	known   map[string]*source
	// gap is the first reason why the library will not do.
	gap *gap
	err error
}

func (r *Runtime) closureOf(root *source, onHost bool) (*closure, error) {
	c := &closure{catalog: r.Catalog, onHost: onHost, sources: []*source{root}, known: map[string]*source{root.name: root}}
	for i := 0; i < len(c.sources) && c.err == nil; i++ {
		c.scan(c.sources[i])
	}
	return c, c.err
}

func (c *closure) scan(s *source) {
	code := s.code()
	lack := func(name string, offset int) {
		if c.gap == nil {
			c.gap = &gap{name, diag.Pos{File: s.origin, Line: 1 + bytes.Count(s.text[:offset], []byte("\n"))}}
		}
	}
	for _, one := range s.imports(code) {
		full := strings.TrimSuffix(one.module+"."+one.member, ".")
		if !isUnder(full, "ansible") && !isUnder(full, "ansible_collections") {
			continue
		}
		if whole, part := c.include(full), c.include(one.module); whole != nil || isUnder(full, "ansible_collections") ||
			(part != nil && part.name != "ansible.module_utils") {
			continue
		}
		if module := ownSource(full); module != nil {
			for _, use := range regexp.MustCompile(`[^.\w]`+regexp.QuoteMeta(one.boundAs)+`\.(\w+)`).FindAllStringSubmatchIndex(code, -1) {
				if name := code[use[2]:use[3]]; !module.defines(name) && ownSource(full+"."+name) == nil {
					lack(full+"."+name, use[2])
				}
			}
		} else if module = ownSource(one.module); module == nil || (one.member != "*" && !module.defines(one.member)) {
			lack(full, one.offset)
		} else if at := missingFromStar.FindStringSubmatchIndex(code); one.member == "*" && at != nil && !s.defines(code[at[2]:at[3]]) {
			lack(one.module+"."+code[at[2]:at[3]], at[2])
		}
	}
	for _, at := range missingMembers.FindAllStringSubmatchIndex(code, -1) {
		if name := code[at[2]:at[3]]; !strings.Contains(code, "def "+name+"(") && !strings.Contains(code, "self."+name+" = ") {
			lack(name, at[2])
		}
	}
}

// include adds the project's or a collection's module of that name, and the packages above it.
func (c *closure) include(name string) *source {
	if s, seen := c.known[name]; seen {
		return s
	}
	s := c.locate(name)
	if c.known[name] = s; s != nil {
		c.sources = append(c.sources, s)
		c.include(name[:strings.LastIndexByte(name, '.')])
	}
	return s
}

func (c *closure) locate(name string) *source {
	if rest, ok := strings.CutPrefix(name, "ansible.module_utils."); ok && c.onHost {
		for _, dir := range c.catalog.ModuleUtilsDirs() {
			if s := c.read(name, filepath.Join(dir, strings.ReplaceAll(rest, ".", "/"))); s != nil {
				return s
			}
		}
	}
	parts := strings.Split(name, ".")
	if parts[0] != "ansible_collections" || len(parts) < 5 {
		return nil
	}
	collection := parts[1] + "." + parts[2]
	dir := c.catalog.CollectionDir(collection, "")
	if dir == "" || (c.onHost && parts[4] != "module_utils") {
		return nil
	}
	if parts[4] == "module_utils" && len(parts) > 5 {
		route, err := c.catalog.Route(plugins.ModuleUtils, collection+"."+strings.Join(parts[5:], "."))
		if err != nil {
			c.err = err
		}
		if route.Redirect != "" {
			return alias(name, route.Redirect)
		}
	}
	return c.read(name, filepath.Join(dir, filepath.Join(parts[3:]...)))
}

// alias returns a module that stands for another.
func alias(name, target string) *source {
	if !isUnder(target, "ansible_collections") && plugins.IsQualified(target) {
		collection, rest := plugins.Split(target)
		target = "ansible_collections." + collection + ".plugins.module_utils." + rest
	}
	return &source{name: name, isPackage: true, text: fmt.Appendf(nil, "import sys\nimport %s as target\nsys.modules[__name__] = target\n", target)}
}

// read returns the package or module at path, which has no extension.
func (c *closure) read(name, path string) *source {
	for _, file := range []string{filepath.Join(path, "__init__.py"), path + ".py"} {
		if datafile.IsFile(file) {
			text, err := os.ReadFile(file)
			if err != nil {
				c.err = err
			}
			return &source{name: name, origin: file, isPackage: file != path+".py", text: text}
		}
	}
	if datafile.IsDir(path) {
		return &source{name: name, origin: path, isPackage: true}
	}
	return nil
}
