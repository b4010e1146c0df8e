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
		if key := strings.ToLower(value.Str(key)); !syntax.Set(key, v) {
			return syntax, fmt.Errorf("the option %s:%s is not supported", name, key)
		}
	}
	syntax.TrimBlocks = syntax.TrimBlocks || value.Truthy(options.Get("jinja_trim_blocks"))
	syntax.LstripBlocks = syntax.LstripBlocks || value.Truthy(options.Get("jinja_lstrip_blocks"))
	return syntax, nil
}
