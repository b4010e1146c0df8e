package external

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/value"
)

// codec adds Ansible's values to those of the bridge, as lib/slipway_plugins/values.py spells them.
// It keeps track of which text of one call is a template.
type codec struct {
	python.Codec
	scope *templar.Scope
	files *datafile.Reader
	// inert holds the text that the plugin was given which looks like a template, but is none.
	inert []string
	// written holds the templates that it was given, and vouched those that it declared itself.
	written, vouched []string
	// keepsVaults leaves vault values sealed. The plugin opens those that it reads.
	keepsVaults bool
}

func (r *Runtime) newCodec(scope *templar.Scope) *codec {
	c := &codec{scope: scope, files: r.Catalog.Files}
	c.EncodeOwn, c.DecodeOwn = c.encodeOwn, c.decodeOwn
	return c
}

func (c *codec) encodeOwn(v value.Value) (encoded value.Value, isOwn bool, err error) {
	if sealed, isSealed := v.(*vault.Value); isSealed && c.keepsVaults {
		return python.Tagged("vault", sealed.Envelope), true, nil
	}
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
	switch tag {
	case "template":
		c.vouched = append(c.vouched, value.Str(items[0]))
	case "vault":
		return c.files.Keyring.NewValue(value.Str(items[0]), diag.Pos{}), true
	case "inert":
		if text := value.Str(items[0]); datafile.HasTemplate(text) {
			c.inert = append(c.inert, text)
		}
	default:
		return nil, false
	}
	return items[0], true
}

// mayRender reports whether text from a plugin counts as a template. Since 2.19 it does only if the plugin says so.
func (c *codec) mayRender(text string) bool {
	if slices.Contains(c.inert, text) {
		return false
	}
	return !c.scope.Engine().Modern || slices.Contains(c.written, text) || slices.Contains(c.vouched, text)
}
