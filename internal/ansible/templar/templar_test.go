package templar_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

func template(source string) value.Value { return datafile.Mark(source, diag.Pos{}) }

// scopeOver has a lookup plugin that returns its terms, and fails the test if it is called "pipe".
func scopeOver(t *testing.T, options templar.Options, vars ...any) *templar.Scope {
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	options.Files = &datafile.Reader{}
	options.Lookup = func(_ *templar.Scope, name string, terms []value.Value, _ *value.Dict) (value.Value, error) {
		if name == "pipe" {
			t.Errorf("text from a host was evaluated")
		}
		return value.NewList(terms...), nil
	}
	return templar.New(options).Scope(templar.Overlay(nil, value.DictOf(vars...)))
}

func expect(t *testing.T, s *templar.Scope, source, want string) {
	t.Helper()
	if got, err := s.Render(template(source)); err != nil || value.Repr(got) != want {
		t.Errorf("%s: got %s, %v; want %s", source, value.Repr(got), err, want)
	}
}

func TestTextFromAHostStaysText(t *testing.T) {
	const attack = `{{ lookup("pipe", "id") }}`
	for _, options := range []templar.Options{{}, {Native: true}, {Modern: true}} {
		s := scopeOver(t, options, "out", templar.Untrusted{Value: attack}, "code", templar.Untrusted{Value: `lookup("pipe", "id")`},
			"copied", template("{{ out }}"), "holder", value.DictOf("inner", template("{{ copied | trim }}")))
		for _, source := range []string{"{{ out }}", "{{ holder.inner }}", "{{ lookup('list', copied) }}", "{{ vars.out }}"} {
			expect(t, s, source, value.Repr(attack))
		}
		if _, err := s.Condition(template("{{ code }}"), diag.Pos{}); err == nil {
			t.Errorf("%+v: a host's text was taken as a condition", options)
		}
		if holds, err := s.Condition(template("'{{ out }}' == out"), diag.Pos{}); options.Modern && (!holds || err != nil) {
			t.Errorf("got %v, %v", holds, err)
		}
	}
}

func TestVaultValues(t *testing.T) {
	envelope, err := vault.Encrypt([]byte("secret"), []byte("right"), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	sealedWith := func(password string) value.Value {
		keyring := &vault.Keyring{Secrets: []vault.Secret{{ID: vault.DefaultID, Password: []byte(password)}}}
		return value.DictOf("key", keyring.NewValue(string(envelope), diag.Pos{}), "user", "root")
	}
	for _, modern := range []bool{false, true} {
		s := scopeOver(t, templar.Options{Modern: modern}, "open", sealedWith("right"), "shut", sealedWith("wrong"))
		expect(t, s, "{{ open }}", "{'key': 'secret', 'user': 'root'}")
		expect(t, s, "{{ [open.key is vault_encrypted, open.user is vault_encrypted, shut.user] }}", "[True, False, 'root']")
		expect(t, s, "{{ shut.key | unvault('right') }}", "'secret'")
		expect(t, s, "{{ (open | to_nice_yaml).splitlines()[:2] }}", "['key: !vault |', '    $ANSIBLE_VAULT;1.1;AES256']")
		for _, source := range []string{"{{ shut.key }}", "{{ shut.key | default('x') }}", "{{ shut.key is defined }}", "{{ shut }}"} {
			if got, err := s.Render(template(source)); err == nil || !strings.Contains(err.Error(), "Decryption failed") {
				t.Errorf("%s: got %v, %v", source, got, err)
			}
		}
	}
}

func TestAbandonedSpellingsWorkAndWarnOnce(t *testing.T) {
	var warnings []string
	s := scopeOver(t, templar.Options{Warn: func(message string) { warnings = append(warnings, message) }}, "r", value.DictOf("changed", true))
	for range 2 {
		expect(t, s, "{{ [r | changed, '1.10' | version_compare('1.9', '>'), r.iteritems() | list, r.has_key('x')] }}",
			"[True, True, [['changed', True]], False]")
	}
	for _, advice := range []string{"value is changed", "value is version_compare", "'items()'", "key in dict"} {
		if !slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, advice) }) || len(warnings) != 4 {
			t.Errorf("want %q among four warnings, got %q", advice, warnings)
		}
	}
}

func TestNativeTypes(t *testing.T) {
	s := scopeOver(t, templar.Options{Native: true}, "digits", "2")
	expect(t, s, "{{ digits }}", "2")
	expect(t, s, "{{ digits | string }}", "'2'")
	expect(t, s, "{{ [digits, 1 + 1] }}", "['2', 2]")
	expect(t, s, "{{ 1 }}{{ digits }}", "12")
}

func TestRecursiveVariablesNameTheirChain(t *testing.T) {
	for _, modern := range []bool{false, true} {
		s := scopeOver(t, templar.Options{Modern: modern}, "a", template("{{ b }}"), "b", template("x{{ a | default('') }}"))
		if _, err := s.Render(template("{{ a }}")); err == nil || !strings.Contains(err.Error(), "a -> b -> a") {
			t.Errorf("got %v", err)
		}
	}
}

func TestFilesAreAlwaysText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.j2")
	if err := os.WriteFile(path, []byte("#jinja2: lstrip_blocks: True\n  {% if true %}\r\n[{{ none }}{{ 'x' if false }}{{ 'a\\tb' }}]\n{% endif %}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, modern := range []bool{false, true} {
		if got, err := scopeOver(t, templar.Options{Modern: modern}).RenderFile(path, nil, nil); got != "[a\tb]\n" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestLookupsAndBareExpressionsFollowTheRulesInForce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.j2")
	if err := os.WriteFile(path, []byte("{{ n }}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for modern, want := range map[bool]string{false: `('3\n', 3, '4')`, true: "(3, 3, 4)"} {
		s := scopeOver(t, templar.Options{Modern: modern}, "n", 3)
		file, errFile := s.LookupFile(path, nil, nil, true)
		bare, errBare := s.Evaluate("n", diag.Pos{})
		sum, errSum := s.Evaluate("n + 1", diag.Pos{})
		if got, err := value.Repr(value.Tuple{file, bare, sum}), errors.Join(errFile, errBare, errSum); got != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	unconverted, err := scopeOver(t, templar.Options{}, "n", value.NewList()).LookupFile(path, nil, nil, false)
	if unconverted != value.Verbatim("[]\n") || err != nil {
		t.Errorf("got %#v, %v", unconverted, err)
	}
}

func TestHostsShareVariablesThatTemplatesChange(t *testing.T) {
	first := scopeOver(t, templar.Options{}, "shared", value.DictOf("list", []string{"a"}))
	var hosts sync.WaitGroup
	for range 8 {
		hosts.Go(func() {
			expect(t, first.Engine().Scope(first.Vars()), "{% do shared.list.append('b') %}{{ shared.list }}", "['a', 'b']")
		})
	}
	hosts.Wait()
	expect(t, first, "{{ shared.list }}", "['a']")
}

// scopeOver fails the test if pipe runs. ansible-core 2.20.3 runs none of these.
func TestALookupInAnUnusedMemberDoesNotRun(t *testing.T) {
	effect := template("{{ lookup('pipe', 'touch ran') }}")
	s := scopeOver(t, templar.Options{Modern: true}, "indirect", effect,
		"d", value.DictOf("a", 1, "b", template("{{ indirect }}"), "c", value.DictOf("x", template("{{ d.a + 1 }}"), "y", effect)),
		"e", value.DictOf("keys", 1, "n", template("{{ d.a }}")))
	expect(t, s, "{{ [d.a, d['c'].x, d.c.z | default(3)] }}", "[1, 2, 3]")
	// Whatever can see the whole dict gets all of it.
	expect(t, s, "{{ [e.keys, e][1] }}", "{'keys': 1, 'n': 1}")
	expect(t, s, "{{ e['keys'] }} {{ e.values() | sum }} {{ e['n' | lower] }}", "'1 2 1'")
	expect(t, s, "{% macro m(v=e) %}{{ v.n }}{% endmacro %}{{ e['keys'] }}{{ m() }}", "'11'")
}

func TestSameasRefusesWhatPythonLeavesOpen(t *testing.T) {
	s := scopeOver(t, templar.Options{}, "word", "present")
	expect(t, s, "{{ [word is sameas 'absent', 1 is sameas true, 1 is sameas 1, none is sameas none] }}", "[False, False, True, True]")
	got, err := s.Render(template("{{ word is sameas 'present' }}"))
	if err == nil || !strings.Contains(err.Error(), "sameas is not supported") {
		t.Errorf("got %v, %v", got, err)
	}
}

// As in ansible-core 2.17.6, where to_yaml turns the undefined value into a failure of its own.
func TestDefaultDoesNotRecoverFromToYAML(t *testing.T) {
	s := scopeOver(t, templar.Options{}, "text", template("{{ missing | to_yaml }}"))
	if got, err := s.Render(template("{{ text | default('') }}")); err == nil {
		t.Errorf("got %q", got)
	}
}
