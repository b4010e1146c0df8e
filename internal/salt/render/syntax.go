package render

import (
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// syntaxOf reads the options jinja_env and jinja_sls_env, and their older spellings.
func syntaxOf(options *value.Dict, ofSLS bool) (jinja.Syntax, error) {
	syntax, name := jinja.Syntax{LeadingZeros: true, DataTags: true}, "jinja_env"
	if ofSLS {
		name = "jinja_sls_env"
	}
	for key, v := range options.GetDict(name).All() {
		texts := map[string]*string{
			"block_start_string": &syntax.BlockStart, "block_end_string": &syntax.BlockEnd,
			"variable_start_string": &syntax.VariableStart, "variable_end_string": &syntax.VariableEnd,
			"comment_start_string": &syntax.CommentStart, "comment_end_string": &syntax.CommentEnd,
			"line_statement_prefix": &syntax.LineStatementPrefix, "line_comment_prefix": &syntax.LineCommentPrefix,
			"newline_sequence": &syntax.NewlineSequence,
		}
		switches := map[string]*bool{
			"trim_blocks": &syntax.TrimBlocks, "lstrip_blocks": &syntax.LstripBlocks, "keep_trailing_newline": &syntax.KeepTrailingNewline,
		}
		switch key := strings.ToLower(value.Str(key)); {
		case texts[key] != nil:
			*texts[key], _ = value.AsString(v)
		case switches[key] != nil:
			*switches[key] = value.Truthy(v)
		default:
			return syntax, fmt.Errorf("the option %s:%s is not supported", name, key)
		}
	}
	syntax.TrimBlocks = syntax.TrimBlocks || value.Truthy(options.Get("jinja_trim_blocks"))
	syntax.LstripBlocks = syntax.LstripBlocks || value.Truthy(options.Get("jinja_lstrip_blocks"))
	return syntax, nil
}
