package external

import (
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/value"
)

// codec adds Ansible's values to those of the bridge, as lib/slipway_plugins/values.py spells them.
// It keeps track of which text of one call is a template.
type codec struct {
	python.Codec
	scope *templar.Scope
	// inert holds the text that the plugin was given which looks like a template, but is none.
	inert []string
	// written holds the templates that it was given, and vouched those that it declared itself.
	written, vouched []string
}

func newCodec(scope *templar.Scope) *codec {
	c := &codec{scope: scope}
	c.EncodeOwn, c.DecodeOwn = c.encodeOwn, c.decodeOwn
	return c
}

func (c *codec) encodeOwn(v value.Value) (encoded value.Value, isOwn bool, err error) {
	switch v := v.(type) {
	case *value.Template:
		c.written = append(c.written, v.Source)
		return python.Tagged("template", python.EncodeText(v.Source)), true, nil
	case templar.Final, templar.Untrusted:
		encoded, err = c.Encode(templar.Unwrap(v))
		return encoded, true, err
	case templar.HostTable, *vault.Value:
		opened, err := c.scope.Open(v)
		if err != nil {
			return nil, true, err
		}
		encoded, err = c.Encode(opened)
		return encoded, true, err
	}
	if text, isText := value.AsString(v); isText && datafile.HasTemplate(text) {
		c.inert = append(c.inert, text)
		return python.Tagged("inert", python.EncodeText(text)), true, nil
	}
	return nil, false, nil
}

func (c *codec) decodeOwn(tag string, items []value.Value) (decoded value.Value, isOwn bool) {
	if tag != "template" {
		return nil, false
	}
	c.vouched = append(c.vouched, value.Str(items[0]))
	return items[0], true
}
