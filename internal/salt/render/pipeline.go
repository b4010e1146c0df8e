package render

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Document is what an sls renders to.
type Document struct {
	// Root's positions are in the rendered text: see Pos. Its value is the caller's to change.
	Root *yaml.Node

	file   string
	output *jinja.SourceMap
	lines  []int // the offset of each line of output
}

// Pos returns the place in a template that wrote a node.
func (d *Document) Pos(n *yaml.Node) diag.Pos {
	if n == nil {
		return diag.Pos{File: d.file}
	}
	return d.locate(n.Pos)
}

func (d *Document) locate(pos diag.Pos) diag.Pos {
	if d.output == nil || pos.Line == 0 {
		return pos
	}
	if d.lines == nil {
		offset := 0
		for line := range strings.Lines(d.output.Text) {
			d.lines, offset = append(d.lines, offset), offset+len(line)
		}
		d.lines = append(d.lines, offset)
	}
	return cmp.Or(d.output.Source(d.lines[min(pos.Line, len(d.lines))-1]+max(pos.Column-1, 0)), diag.Pos{File: d.file})
}

// Data renders an sls through its pipeline, such as jinja|yaml. An empty one gives an empty dict.
func (r *Renderer) Data(ctx context.Context, minion salt.Minion, t Template) (value.Value, error) {
	document, err := r.Document(ctx, minion, t)
	if err != nil {
		return nil, err
	}
	return document.Root.Value, nil
}

// Document is Data with positions.
func (r *Renderer) Document(ctx context.Context, minion salt.Minion, t Template) (*Document, error) {
	text, err := r.sourceOf(t)
	if err != nil {
		return nil, err
	}
	text = strings.TrimPrefix(text, "\ufeff")
	top := diag.Pos{File: t.Path, Line: 1, Column: 1}
	stages, err := pipelineOf(text, cmp.Or(t.Pipeline, minion.Options().GetString("renderer"), "jinja|yaml"), top)
	if err != nil {
		return nil, err
	}
	d := &Document{file: t.Path}
	if stages.format == "py" {
		return d, r.runPython(ctx, minion, t, text, d)
	}
	if stages.isTemplated && t.Inert {
		if hasTags(text) {
			return nil, diag.Errorf(diag.Pos{}, "a string is not rendered as a template, since it may hold a host's text").
				WithHint("put the template in a file below the roots")
		}
	} else if stages.isTemplated {
		if d.output, err = r.jinja(ctx, minion, t, text, true); err != nil {
			return nil, err
		}
		text = d.output.Text
	}
	switch stages.format {
	case "yaml":
		if d.Root, err = data.ParseYAML(text, t.Path, true); err != nil {
			return nil, d.relocate(err)
		} else if !value.Truthy(d.Root.Value) {
			d.Root = &yaml.Node{Pos: top, Value: &value.Dict{}}
		}
	case "json":
		if strings.HasPrefix(text, "#!") {
			_, text, _ = strings.Cut(text, "\n")
		}
		v, err := pyjson.Decode(cmp.Or(strings.TrimSpace(text), "{}"))
		if err != nil {
			return nil, diag.Errorf(top, "invalid JSON: %w", err)
		}
		d.Root = yaml.NodeOf(v, diag.Pos{File: t.Path})
	default:
		d.Root = &yaml.Node{Pos: top, Value: text}
	}
	if stages.isEncrypted && t.Inert {
		return nil, diag.Errorf(diag.Pos{}, "a string is not decrypted, since it may come from a host")
	} else if stages.isEncrypted {
		return d, r.decrypt(ctx, minion, d)
	}
	return d, nil
}

// PythonRenderer is a Minion that can run a file whose renderer is py.
type PythonRenderer interface {
	RenderPython(ctx context.Context, t Template, text string) (value.Value, error)
}

func (r *Renderer) runPython(ctx context.Context, minion salt.Minion, t Template, text string, d *Document) error {
	python, canRun := salt.As[PythonRenderer](minion)
	if !canRun || t.Path == "" {
		return diag.Errorf(diag.Pos{File: t.Path}, "the renderer 'py' is supported only for a file below the roots")
	}
	ctx, release := hold(ctx)
	defer release()
	result, err := python.RenderPython(ctx, t, text)
	if !value.Truthy(result) {
		result = &value.Dict{}
	}
	noteHostText(ctx, "the result of "+t.Path, result)
	d.Root = yaml.NodeOf(result, diag.Pos{File: t.Path})
	return err
}

// relocate moves an error in the rendered text to the template. The rendered line is not shown,
// because it may hold a secret from pillar.
func (d *Document) relocate(err error) error {
	mistake, ok := errors.AsType[*diag.Error](err)
	if !ok {
		return err
	}
	moved := *mistake
	moved.Pos = d.locate(mistake.Pos)
	return &moved
}

// stages are the renderers of one file.
type stages struct {
	isTemplated, isEncrypted bool
	// format is that of the text, or "" if it stays text.
	format string
}

// pipelineOf reads a file's #! line. Jinja only ever comes first,
// so what a host's answers put into the output is never evaluated.
func pipelineOf(text, pipeline string, top diag.Pos) (s stages, _ error) {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "#!") && !strings.HasPrefix(first, "#!/") {
		pipeline = strings.TrimSpace(first[2:])
	}
	if before, isOldStyle := strings.CutSuffix(pipeline, "_jinja"); isOldStyle {
		pipeline = "jinja|" + before
	}
	for i, stage := range strings.Split(pipeline, "|") {
		switch stage = strings.TrimSpace(stage); {
		case stage == "jinja" && i == 0:
			s.isTemplated = true
		case (stage == "yaml" || stage == "json") && s.format == "" && !s.isEncrypted, stage == "py" && stage == pipeline:
			s.format = stage
		case stage == "gpg":
			s.isEncrypted = true
		case stage == "jinja" || stage == "yaml" || stage == "json" || stage == "py":
			return s, diag.Errorf(top, "the renderer '%s' is not supported at that place in '%s'", stage, pipeline).
				WithToken(stage).WithHint("a pipeline is jinja, then yaml or json, then gpg; or py alone")
		default:
			return s, diag.Errorf(top, "the renderer '%s' is not supported", stage).
				WithToken(stage).WithHint("the renderers are jinja, yaml, json, gpg and py")
		}
	}
	return s, nil
}
