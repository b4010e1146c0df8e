package states_test

import (
	"testing"

	"github.com/slipway-project/slipway/internal/engine/trait"
)

func TestEveryStateDeclaresItsTraits(t *testing.T) {
	for name, state := range newMinion("node").states {
		if state.Traits == nil {
			t.Errorf("%s declares no traits; if nothing can be assumed of it, say minion.Unknowable", name)
		}
	}
}

func TestWhatIsSafeToRepeat(t *testing.T) {
	all := newMinion("node").states
	for _, c := range []struct {
		state, args string
		want        bool
	}{
		{"cmd.run", "{creates: /x}", false},
		{"module.run", "{}", false},
		{"test.nop", "{}", true},
		{"pkg.installed", "{}", true},
		{"file.managed", "{contents: x}", true},
		{"file.managed", "{check_cmd: visudo -cf}", false},
		{"file.directory", "{force: true}", true},
		{"file.directory", "{backupname: /old}", false},
		{"file.replace", "{pattern: a, repl: aa}", false},
		{"file.line", "{mode: insert}", false},
		{"file.append", "{text: a}", true},
		{"file.append", "{text: a+, ignore_whitespace: false}", false},
		{"file.blockreplace", "{content: a}", true},
		{"file.blockreplace", "{content: a END b, marker_end: END}", false},
		{"file.copy", "{}", false},
		{"file.copy", "{force: true}", true},
		{"archive.extracted", "{}", false},
		{"archive.extracted", "{overwrite: true}", true},
		{"archive.extracted", "{overwrite: true, if_missing: /x}", false},
		{"user.absent", "{purge: true}", false},
		{"x509.private_key_managed", "{new: true}", false},
	} {
		if got := trait.Of(all[c.state].Traits, decode(t, c.args)).Has(trait.Repeatable); got != c.want {
			t.Errorf("%s %s: repeatable is %t", c.state, c.args, got)
		}
	}
}
