package reach

import (
	"os"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// setting returns a variable that configures a connection or become plugin, or nil. Such a variable can choose what runs on
// the controller, and its name is the plugin's choice. So a host must not be able to set it as one of its facts.
func (c Vars) setting(name string) value.Value {
	v, found, err := c.Host.Var(name)
	if c.Note(err); !found || keyword.IsOmit(c.Host, v) {
		return nil
	}
	raw, _, _ := c.Host.Vars().Raw(name) // Var has reported any error
	facts, _, _ := c.Host.Vars().Raw("ansible_facts")
	known, _ := templar.Unwrap(facts).(*value.Dict)
	_, isUntrusted := raw.(templar.Untrusted)
	if fact, isFact := known.Find(strings.TrimPrefix(name, "ansible_")); isFact && isUntrusted && value.Equal(fact, v) {
		c.Note(diag.Errorf(diag.Pos{}, "%s is one of the host's facts, and a fact may not choose how a host is reached", name).
			WithHint("if a task of yours has set it, use set_fact without cacheable"))
		return nil
	}
	return v
}

// option finds one option of a native connection or become method. Each of its sources is a variable's name, $NAME for the
// environment, or section.key for ansible.cfg. The first that is set wins.
func (inv *Inventory) option(c Vars, sources string) value.Value {
	for source := range strings.FieldsSeq(sources) {
		section, key, isEntry := strings.Cut(source, ".")
		if name, isEnv := strings.CutPrefix(source, "$"); isEnv {
			if text, isSet := os.LookupEnv(name); isSet {
				return text
			}
		} else if !isEntry {
			if v := c.setting(source); v != nil {
				return v
			}
		} else if entry, isSet := inv.Config.Entry(section, key); isSet {
			return entry.Value
		}
	}
	return nil
}

// text is option for one that is text. It is empty if none is set.
func (inv *Inventory) text(c Vars, sources string) string {
	if v := inv.option(c, sources); v != nil {
		return value.Str(v)
	}
	return ""
}
