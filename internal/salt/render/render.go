// Package render turns Salt's templates and sls files into text and data, on the controller.
package render

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/custom"
	"github.com/slipway-project/slipway/internal/salt/filters"
	"github.com/slipway-project/slipway/internal/value"
)

// Renderer reads each file and compiles each template once, for all hosts. It is safe for concurrent use.
type Renderer struct {
	strict, lenient *jinja.Env
	sources         memo[string, string]
	templates       memo[templateKey, *jinja.Template]
	listings        memo[string, Listing]
	customCode      memo[string, *custom.Code]
	plaintexts      memo[string, string]
	grainUses       memo[string, []grainUse]
	grainUse        *regexp.Regexp
}

type templateKey struct {
	file, source string
	syntax       jinja.Syntax
}

// New returns a Renderer that has read nothing yet.
func New() *Renderer {
	strict := filters.NewEnv()
	strict.Filters["strftime"], strict.Filters["date_format"] = formatDate, formatDate
	lenient := *strict
	lenient.Undefined = jinja.Lenient
	return &Renderer{strict: strict, lenient: &lenient, grainUse: grainUsePattern()}
}

// Template is what to render.
type Template struct {
	// Path is the file on the controller, as Find gives it. If it is empty, Source is the text.
	Path, Source string
	// Env is the environment, base if it is empty.
	Env string
	// SLS is the name of the sls that is rendered. Salt gives a file's template none.
	SLS string
	// Context holds more variables, which win over Salt's own.
	Context *value.Dict
	// Roots are where imports are sought, if not in the host's Files.
	Roots salt.Roots
	// Pipeline is what Data uses if the text has no #! line. It is opts' "renderer", or jinja|yaml, if empty.
	Pipeline string
	// Inert marks a Source that may hold a host's text. Data parses it, and refuses it if Jinja would evaluate it.
	Inert bool
}

// Text renders a file's template with Jinja. A file that is not text is returned as it is.
func (r *Renderer) Text(ctx context.Context, minion salt.Minion, t Template) (string, error) {
	source, err := r.sourceOf(t)
	if err != nil {
		return "", err
	}
	if !utf8.ValidString(source) && strings.Contains(source, "\x00") {
		return source, nil
	}
	output, err := r.jinja(ctx, minion, t, source, false)
	if err != nil {
		return "", err
	}
	return output.Text, nil
}

// Read returns a file's contents.
func (r *Renderer) Read(file string) (string, error) {
	return r.sources.get(file, func() (string, error) {
		contents, err := bounded.ReadFile(file)
		return string(contents), err
	})
}

// Custom returns the custom Python below roots.
func (r *Renderer) Custom(roots salt.Roots) *custom.Code {
	var key strings.Builder
	for _, env := range Environments(roots) {
		key.WriteString(strings.Join(roots.Folders[env], "\x00") + "\x00")
	}
	code, _ := r.customCode.get(key.String(), func() (*custom.Code, error) { return custom.Scan(roots), nil })
	return code
}

func (r *Renderer) sourceOf(t Template) (string, error) {
	if t.Path == "" {
		return t.Source, nil
	}
	return r.Read(t.Path)
}

func (r *Renderer) compile(file, source string, syntax jinja.Syntax) (*jinja.Template, error) {
	return r.templates.get(templateKey{file, source, syntax}, func() (*jinja.Template, error) {
		if !utf8.ValidString(source) {
			return nil, diag.Errorf(diag.Pos{File: file}, "the template is not valid UTF-8").WithHint("save it as UTF-8")
		}
		return jinja.Parse(source, diag.Pos{File: file, Line: 1, Column: 1}, syntax)
	})
}

// maxNesting bounds templates that reach templates through functions, such as slsutil.renderer.
const maxNesting = 50

// depthKey finds in a context how many templates are being rendered.
type depthKey struct{}

func (r *Renderer) jinja(ctx context.Context, minion salt.Minion, t Template, source string, isSLS bool) (*jinja.SourceMap, error) {
	options := minion.Options()
	syntax, err := syntaxOf(options, t.SLS != "")
	if err != nil {
		return nil, err
	}
	template, err := r.compile(t.Path, source, syntax)
	if err != nil {
		return nil, explain(err)
	}
	if err := r.checkGrains(ctx, minion, t.Path, source); err != nil {
		return nil, err
	}
	depth, _ := ctx.Value(depthKey{}).(int)
	if depth >= maxNesting {
		return nil, diag.Errorf(diag.Pos{File: t.Path}, "templates that render templates may nest %d deep", maxNesting).
			WithHint("look for a template that calls a function which renders it again")
	}
	ctx, release := hold(context.WithValue(ctx, depthKey{}, depth+1))
	defer release()
	if t.Path == "" {
		if err := refuseHostText(ctx, minion, source); err != nil {
			return nil, err
		}
	}
	if t.Env = cmp.Or(t.Env, salt.BaseEnv); t.Roots.Folders == nil {
		t.Roots = minion.Files()
	}
	env, variables := r.strict, newScope(ctx, minion, t, isSLS)
	if value.Truthy(options.Get("allow_undefined")) {
		env = r.lenient
	}
	checkImport := func(file, source string) error { return r.checkGrains(ctx, minion, file, source) }
	imports := &loader{check: checkImport, renderer: r, syntax: syntax, scope: variables, loaded: map[string]*jinja.Template{}}
	output := &jinja.SourceMap{}
	if isSLS {
		output, err = env.RenderMapped(template, variables, imports.load)
	} else {
		output.Text, err = env.Render(template, variables, imports.load)
	}
	if err != nil {
		return nil, explain(err)
	}
	if strings.HasSuffix(source, "\n") {
		output.Text += "\n"
	}
	return output, nil
}

// explain starts a template's error as Salt does.
func explain(err error) error {
	prefix := "Jinja error: "
	if exception := exceptionOf(err); exception == value.UndefinedError {
		prefix = "Jinja variable "
	} else if exception == jinja.SyntaxError || exception == "TemplateAssertionError" {
		prefix = "Jinja syntax error: "
	}
	return &diag.Error{Message: prefix + err.Error(), Cause: err}
}

func exceptionOf(err error) string {
	if exception, ok := errors.AsType[*value.Error](err); ok {
		return exception.Kind
	}
	return ""
}
