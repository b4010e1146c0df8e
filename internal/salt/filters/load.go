package filters

import (
	"sync"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

// textOfModule returns the output of an imported template, and any other value as it is.
func textOfModule(v value.Value) value.Value {
	if value.TypeName(v) == "TemplateModule" {
		return value.Str(v)
	}
	return v
}

// maxRemembered bounds the text whose values a yamlLoader keeps.
const maxRemembered = 8 << 20

// yamlLoader parses each text once. A formula's map file is loaded by each of its sls files, on each host.
type yamlLoader struct {
	values sync.Map
	size   atomic.Int64
}

func (l *yamlLoader) load(v value.Value) (value.Value, error) {
	text, isText := value.AsString(textOfModule(v))
	if !isText {
		return nil, value.Errorf("TemplateRuntimeError", "Unable to load yaml from a %s", value.TypeName(v))
	}
	if known, found := l.values.Load(text); found {
		return value.DeepCopy(known), nil
	}
	root, err := data.ParseYAML(text, "", false)
	if err != nil {
		mistake := diag.Locate(err)
		return nil, diag.Errorf(diag.Pos{}, "Encountered error loading yaml: %s, at line %d of the loaded text", mistake.Message, mistake.Pos.Line).
			WithHint("%s", mistake.Hint)
	}
	if l.size.Add(int64(len(text))) <= maxRemembered {
		l.values.Store(text, root.Value)
	}
	return value.DeepCopy(root.Value), nil // an alias is a copy, as in Salt
}

func loadJSON(v value.Value) (value.Value, error) {
	text, isText := value.AsString(textOfModule(v))
	if !isText {
		return nil, value.Errorf("TemplateRuntimeError", "Unable to load json from a %s", value.TypeName(v))
	}
	loaded, err := pyjson.Decode(text)
	if err != nil {
		return nil, value.Errorf("TemplateRuntimeError", "Unable to load json: %v", err)
	}
	return loaded, nil
}
