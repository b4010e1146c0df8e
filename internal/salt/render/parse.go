package render

import (
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
)

// Parse reads a template with the default syntax, and renders nothing. It returns nil for an sls
// whose pipeline has no Jinja, and for a file that is not text.
func (r *Renderer) Parse(path string, isSLS bool) (*jinja.Template, error) {
	source, err := r.Read(path)
	if err != nil || strings.Contains(source, "\x00") {
		return nil, err
	}
	if isSLS {
		source = strings.TrimPrefix(source, "\ufeff")
		if stages, err := pipelineOf(source, "jinja|yaml", diag.Pos{File: path, Line: 1, Column: 1}); !stages.isTemplated {
			return nil, err
		}
	}
	syntax, _ := syntaxOf(nil, isSLS) // no option, so none is unsupported
	return r.compile(path, source, syntax)
}

// Variables lists the names that Salt gives a template.
func Variables() []string {
	return strings.Fields("salt pillar grains opts saltenv ifelse show_full_context proxy " +
		"sls slspath slsdotpath slscolonpath sls_path tplpath tplfile tpldir tpldot")
}
