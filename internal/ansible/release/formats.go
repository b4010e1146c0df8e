package release

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// requirement is one mention of Ansible in a project's file.
type requirement struct {
	// pkg is ansible, ansible-core or ansible-base.
	pkg, specifier string
	pos            diag.Pos
}

// parser finds the requirements in the text of a file.
type parser func(text, path string) ([]requirement, error)

type source struct {
	name  string
	parse parser
}

// sources lists the files that may declare a release, the most exact first.
func sources() []source {
	return []source{
		{"uv.lock", parseLock}, {"poetry.lock", parseLock}, {"pdm.lock", parseLock}, {"pylock.toml", parseLock},
		{"Pipfile.lock", parsePipfileLock},
		{"requirements.txt", parsePipList}, {"requirements.in", parsePipList},
		{"pyproject.toml", parsePyproject}, {"Pipfile", parsePipfile},
		{"execution-environment.yml", parseExecutionEnvironment}, {"execution-environment.yaml", parseExecutionEnvironment},
		{"requirements-dev.txt", parsePipList}, {"dev-requirements.txt", parsePipList},
		{"meta/runtime.yml", parseRuntime},
	}
}

func readRequirements(path string, parse parser) ([]requirement, error) {
	if !datafile.IsFile(path) {
		return nil, nil
	}
	text, err := readText(path)
	if err != nil {
		return nil, unreadable(diag.Pos{File: path}, err)
	}
	found, err := parse(text, path)
	// A mistake in a file that never speaks of Ansible is none of Slipway's business.
	if err != nil && strings.Contains(strings.ToLower(text), "ansible") {
		return nil, unreadable(diag.Pos{File: path}, err)
	}
	return found, nil
}

// readText heeds a byte order mark, as pip does: 'pip freeze >requirements.txt' writes UTF-16 in PowerShell.
func readText(path string) (string, error) {
	data, err := bounded.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), err
}

var (
	ansiblePackage = regexp.MustCompile(`(?i)^ansible(?:[-_.]+(core|base))?$`)
	// requirementLine takes a name and its versions, and leaves extras, markers, pip's options and comments.
	requirementLine = regexp.MustCompile(`^\s*([\w.-]+)\s*(?:\[[^\]]*\])?\s*(?:\(?\s*([<>=!~][^;#)\\]*?))?\s*(?:[;#)\\]|\s--|$)`)
	includeLine     = regexp.MustCompile(`^\s*(?:-[rc]\s*|--(?:requirement|constraint)[\s=]+)(\S+)`)
	lineEnd         = regexp.MustCompile(`\r\n?|\n`)
)

// required returns the requirement, if name is one of Ansible's packages.
func required(name, specifier string, pos diag.Pos) []requirement {
	match := ansiblePackage.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	pkg := strings.TrimSuffix("ansible-"+strings.ToLower(match[1]), "-")
	return []requirement{{pkg, strings.TrimSpace(specifier), pos}}
}

// parseLine reads a requirement as pip spells it, such as "ansible-core>=2.16". One that names a URL has no version.
func parseLine(line string, pos diag.Pos) []requirement {
	match := requirementLine.FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	return required(match[1], match[2], pos)
}

func parsePipList(text, path string) ([]requirement, error) {
	return followPipList(text, path, map[string]bool{path: true})
}

// followPipList also reads the files that -r and -c name, each once.
func followPipList(text, path string, seen map[string]bool) (found []requirement, err error) {
	for n, line := range lineEnd.Split(text, -1) {
		found = append(found, parseLine(line, diag.Pos{File: path, Line: n + 1})...)
		match := includeLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		included := beside(path, match[1])
		if seen[included] || !datafile.IsFile(included) {
			continue
		}
		seen[included] = true
		inner, err := readText(included)
		if err != nil {
			return nil, err
		}
		more, err := followPipList(inner, included, seen)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return found, nil
}

func beside(file, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file), name)
}

func decodeTOML(text, path string, into any) error {
	err := toml.Unmarshal([]byte(text), into)
	if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := mistake.Position()
		return diag.At(diag.Pos{File: path, Line: line, Column: column}, err)
	}
	return err
}

func parseLock(text, path string) (found []requirement, err error) {
	var lock struct {
		Package, Packages []struct{ Name, Version string }
	}
	if err := decodeTOML(text, path, &lock); err != nil {
		return nil, err
	}
	for _, locked := range append(lock.Package, lock.Packages...) {
		found = append(found, required(locked.Name, locked.Version, diag.Pos{File: path})...)
	}
	return found, nil
}

// table maps the names of packages to their versions, as Poetry and Pipenv write them.
type table map[string]any

func requiredInTables(path string, tables ...table) (found []requirement) {
	for _, packages := range tables {
		for _, name := range slices.Sorted(maps.Keys(packages)) {
			for _, specifier := range specifiersIn(packages[name]) {
				found = append(found, required(name, specifier, diag.Pos{File: path})...)
			}
		}
	}
	return found
}

// specifiersIn takes a specifier, a table with the key version, or a list of those.
func specifiersIn(entry any) (specifiers []string) {
	switch entry := entry.(type) {
	case string:
		return []string{entry}
	case map[string]any:
		return specifiersIn(entry["version"])
	case []any:
		for _, item := range entry {
			specifiers = append(specifiers, specifiersIn(item)...)
		}
	}
	return specifiers
}

func parsePipfile(text, path string) ([]requirement, error) {
	var pipfile struct {
		Packages table
		Dev      table `toml:"dev-packages"`
	}
	err := decodeTOML(text, path, &pipfile)
	return requiredInTables(path, pipfile.Packages, pipfile.Dev), err
}

func parsePipfileLock(text, path string) ([]requirement, error) {
	var lock struct{ Default, Develop table }
	err := json.Unmarshal([]byte(text), &lock)
	return requiredInTables(path, lock.Default, lock.Develop), err
}

func parsePyproject(text, path string) (found []requirement, err error) {
	var file struct {
		Project struct {
			Dependencies []any
			Optional     map[string][]any `toml:"optional-dependencies"`
		}
		Groups map[string][]any `toml:"dependency-groups"`
		Tool   struct {
			Poetry struct {
				Dependencies table
				Dev          table `toml:"dev-dependencies"`
				Group        map[string]struct{ Dependencies table }
			}
		}
	}
	if err := decodeTOML(text, path, &file); err != nil {
		return nil, err
	}
	lines := file.Project.Dependencies
	for _, groups := range []map[string][]any{file.Project.Optional, file.Groups} {
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			lines = append(lines, groups[name]...)
		}
	}
	for _, line := range lines {
		found = append(found, parseLine(fmt.Sprint(line), diag.Pos{File: path})...)
	}
	poetry := file.Tool.Poetry
	tables := []table{poetry.Dependencies, poetry.Dev}
	for _, name := range slices.Sorted(maps.Keys(poetry.Group)) {
		tables = append(tables, poetry.Group[name].Dependencies)
	}
	return append(found, requiredInTables(path, tables...)...), nil
}

func parseYAML(text, path string) (*yaml.Node, error) {
	root, err := (&datafile.Reader{DuplicateKeys: "ignore"}).Parse([]byte(text), path)
	if err == nil && !root.IsNull() && !root.IsDict() {
		return nil, diag.Errorf(root.Pos, "the file must hold keys and values, with a plain space after each colon")
	}
	return root, err
}

func parseExecutionEnvironment(text, path string) (found []requirement, err error) {
	root, err := parseYAML(text, path)
	if err != nil {
		return nil, err
	}
	if core := root.Get("dependencies").Get("ansible_core").Get("package_pip"); !core.IsNull() {
		found = parseLine(value.Str(core.Value), core.Pos)
	}
	packages := root.Get("dependencies").Get("python")
	switch {
	case packages.IsNull():
	case packages.IsList():
		for _, line := range packages.Items {
			found = append(found, parseLine(value.Str(line.Value), line.Pos)...)
		}
	default:
		more, err := readRequirements(beside(path, value.Str(packages.Value)), parsePipList)
		return append(found, more...), err
	}
	return found, nil
}

func parseRuntime(text, path string) ([]requirement, error) {
	root, err := parseYAML(text, path)
	if err != nil {
		return nil, err
	}
	versions := root.Get("requires_ansible")
	if versions.IsNull() {
		return nil, nil
	}
	return required("ansible-core", value.Str(versions.Value), versions.Pos), nil
}
