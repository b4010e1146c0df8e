package steps

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

func readText(path string) (string, error) {
	data, err := bounded.ReadFile(path)
	return strings.TrimPrefix(string(data), "\ufeff"), err
}

func parseTemplate(path string) (*jinja.Template, error) {
	source, err := readText(path)
	if err != nil {
		return nil, err
	}
	return jinja.Parse(source, diag.Pos{File: path, Line: 1, Column: 1}, jinja.Syntax{})
}

type scope struct{ *value.Dict }

func (s scope) Lookup(name string) (value.Value, bool, error) { return s.Dict.Lookup(name) }

// render runs a plan's Jinja. Templates are sought in its folder, and then in the one above.
func render(path string, config *value.Dict) (string, error) {
	plan, err := parseTemplate(path)
	if err != nil {
		return "", err
	}
	variables := value.DictOf("os_env", jinja.Func(environmentVariable), "config", config)
	if config == nil {
		variables.Set("config", absentConfig("config"))
	}
	return newEnv().Render(plan, scope{variables}, func(name string) (*jinja.Template, error) { return findTemplate(path, name) })
}

func newEnv() *jinja.Env {
	env := jinja.NewEnv()
	env.Filters["basename"], env.Filters["dirname"] = pathFilter(true), pathFilter(false)
	return env
}

func templateDirs(plan string) []string {
	return []string{filepath.Dir(plan), filepath.Join(filepath.Dir(plan), "..")}
}

func findTemplate(plan, name string) (*jinja.Template, error) {
	dirs := templateDirs(plan)
	for _, dir := range dirs {
		if found, err := parseTemplate(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	return nil, diag.Errorf(diag.Pos{}, "the template %s: %w", name, fs.ErrNotExist).WithToken(name).WithHint("it was sought in %s and %s", dirs[0], dirs[1])
}

var errNoVariable = errors.New("is undefined!")

func environmentVariable(c *jinja.Call) (value.Value, error) {
	var name string
	var fallback value.Value
	if err := c.Unpack("var_name default?", &name, &fallback); err != nil {
		return nil, err
	}
	if text, isSet := os.LookupEnv(name); isSet {
		return text, nil
	} else if fallback == nil {
		return nil, diag.Errorf(c.Pos(), "Environment variable '%s' %w", name, errNoVariable).WithToken(name).WithHint("set it, or give os_env a default")
	}
	return fallback, nil
}

// pathFilter cuts a path at its last slash, as Python does.
func pathFilter(wantsName bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var path string
		err := c.Unpack("path", &path)
		dir, name := filepath.Split(path)
		if wantsName {
			return name, err
		} else if trimmed := strings.TrimRight(dir, "/"); trimmed != "" {
			dir = trimmed
		}
		return dir, err
	}
}

// absentConfig stands for any part of a config that was not given. Plans import files that read it
// for other purposes, so only a step that ends up holding one is a mistake.
type absentConfig string

var absentConfigPattern = regexp.MustCompile("\uE000([^\uE001]*)\uE001")

func (a absentConfig) String() string { return "\uE000" + string(a) + "\uE001" }

func (a absentConfig) Attr(name string) (value.Value, bool, error) {
	return a + "." + absentConfig(name), true, nil
}

// Call gives the plan's own default, where it asks with get(KEY, DEFAULT).
func (a absentConfig) Call(c *jinja.Call) (value.Value, error) {
	if strings.HasSuffix(string(a), ".get") && len(c.Args) == 2 {
		return c.Args[1], nil
	}
	return a, nil
}

func (absentConfig) Iterate() iter.Seq[value.Value] { return func(func(value.Value) bool) {} }

func (absentConfig) Len() int { return 0 }

// lookAhead is how far a line of the source may be from where it was expected.
const lookAhead = 40

// sourceLines returns, for each line of the rendered text, the line of the source that most likely gave it.
func sourceLines(source, rendered string) []int {
	written, at := strings.Split(source, "\n"), 0
	var lines []int
	for line := range strings.SplitSeq(rendered, "\n") {
		for i := at; i < min(len(written), at+lookAhead) && strings.TrimSpace(line) != ""; i++ {
			start, _, isTemplate := strings.Cut(strings.TrimRight(written[i], "\r"), "{{")
			if start == line || (isTemplate && strings.TrimSpace(start) != "" && strings.HasPrefix(line, start)) {
				at = i + 1
				break
			}
		}
		lines = append(lines, max(at, 1))
	}
	return lines
}
