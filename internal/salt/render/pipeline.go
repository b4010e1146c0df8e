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
	templated, format, err := pipelineOf(text, cmp.Or(t.Pipeline, minion.Options().GetString("renderer"), "jinja|yaml"), top)
	if err != nil {
		return nil, err
	}
	d := &Document{file: t.Path}
	if templated && t.Inert {
		if hasTags(text) {
			return nil, diag.Errorf(diag.Pos{}, "a string is not rendered as a template, since it may hold a host's text").
				WithHint("put the template in a file below the roots")
		}
	} else if templated {
		if d.output, err = r.jinja(ctx, minion, t, text, true); err != nil {
			return nil, err
		}
		text = d.output.Text
	}
	switch format {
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
	return d, nil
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

// pipelineOf returns whether the text is a template, and the format of its output: "" for text.
// Jinja only ever comes first, so what a host's answers put into the output is never evaluated.
func pipelineOf(text, pipeline string, top diag.Pos) (templated bool, format string, err error) {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "#!") && !strings.HasPrefix(first, "#!/") {
		pipeline = strings.TrimSpace(first[2:])
	}
	if before, isOldStyle := strings.CutSuffix(pipeline, "_jinja"); isOldStyle {
		pipeline = "jinja|" + before
	}
	for i, stage := range strings.Split(pipeline, "|") {
		switch stage = strings.TrimSpace(stage); {
		case stage == "jinja" && i == 0:
			templated = true
		case (stage == "yaml" || stage == "json") && format == "":
			format = stage
		case stage == "jinja" || stage == "yaml" || stage == "json":
			return false, "", diag.Errorf(top, "the renderer '%s' is not supported at that place in '%s'", stage, pipeline).
				WithToken(stage).WithHint("a pipeline is jinja, then yaml or json")
		default:
			return false, "", diag.Errorf(top, "the renderer '%s' is not supported", stage).
				WithToken(stage).WithHint("the renderers are jinja, yaml and json")
		}
	}
	return templated, format, nil
}
