package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// capped gives a command 1 GiB of memory, and enough CPU time for anything but a runaway.
const capped = "ulimit -d 1048576; ulimit -t 60; exec "

// doubling writes a0 to a{levels}, where each repeats the one before it, as format says.
func doubling(levels int, first, format string) string {
	text := "a0: " + first + "\n"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf("a%d: ", i) + strings.NewReplacer("THIS", fmt.Sprint("a", i), "LAST", fmt.Sprint("a", i-1)).Replace(format) + "\n"
	}
	return text
}

// repeatedly is a template that applies step to v so many times.
func repeatedly(times int, first, step string) string {
	return fmt.Sprintf("{%% set n = namespace(v=%s) %%}{%% for i in range(%d) %%}{%% set n.v = %s %%}{%% endfor %%}{{ n.v }}", first, times, step)
}

type pastLimit struct {
	command string
	files   map[string]string
	want    string
}

func pastLimits() map[string]pastLimit {
	const play, salt = "slipway play -i localhost, -c local site.yml", "salt-call --local --file-root . state.show_sls a"
	withVars := func(template, vars, want string) pastLimit {
		return pastLimit{play, map[string]string{"vars.yml": vars, "self.j2": "{{ lookup('template', 'self.j2') }}",
			"site.yml": fmt.Sprintf("- {hosts: all, gather_facts: false, vars_files: [vars.yml], tasks: [debug: {msg: %q}]}", template)}, want}
	}
	template := func(template, want string) pastLimit { return withVars(template, "a: 1", want) }
	vars := func(vars, want string) pastLimit { return withVars("{{ a0 }}", vars, want) }
	sls := func(text, want string) pastLimit { return pastLimit{salt, map[string]string{"a.sls": text}, want} }
	hosts := func(text, want string) pastLimit {
		return pastLimit{"slipway inventory -i hosts --list", map[string]string{"hosts": text}, want}
	}
	node := func(text, want string) pastLimit {
		return pastLimit{"slipway inventory -i . --list", map[string]string{"classes/c.yml": "", "nodes/n.yml": "parameters:\n " + strings.ReplaceAll(text, "\n", "\n ")}, want}
	}
	const (
		tooLarge, tooLong, tooMany = "larger than the limit of 256 MiB", "limited to 268435456 bytes", "limited to 10000000 items"
		tooMuch, aliases           = "limited to 20000000 values", "&THIS [*LAST, *LAST]"
	)
	return map[string]pastLimit{
		"a huge playbook":        {"slipway play huge", nil, tooLarge},
		"an endless file":        template("{{ lookup('file', '/dev/zero') }}", tooLarge),
		"a huge inventory":       {"slipway inventory -i huge --list", nil, tooLarge},
		"a huge Salt template":   sls("{% include 'huge' %}", tooLarge),
		"a huge plan":            {"slipway steps huge --list", nil, tooLarge},
		"nested YAML brackets":   vars("a0: "+strings.Repeat("[", 1e6), "max depth of 10000"),
		"nested YAML blocks":     vars("a0:\n"+strings.Repeat("- ", 1e6), "max depth of 10000"),
		"nested data":            vars("a0: "+strings.Repeat("[", 2000)+strings.Repeat("]", 2000), "1000 levels"),
		"nested JSON":            template("{{ ('[' * 1000000) | from_json }}", "Nested too deeply"),
		"nested expressions":     template("{{ "+strings.Repeat("(", 1e4)+"a"+strings.Repeat(")", 1e4)+" }}", " 200 "),
		"nested blocks":          template(strings.Repeat("{% if a %}", 1e4), " 200 "),
		"a long expression":      template("{{ "+strings.Repeat("not ", 1e5)+"a }}", "50000 operations"),
		"nested references":      node("a: '"+strings.Repeat("${", 1e5)+"'", "nested more than 64 deep"),
		"doubling references":    node(doubling(40, "x", "${LAST}${LAST}"), "past the limit"),
		"doubling aliases":       vars(doubling(40, "&a0 x", aliases), tooMuch),
		"aliases of long text":   vars(doubling(14, "&a0 "+strings.Repeat("x", 1e5), aliases), tooLong),
		"aliases in Salt":        sls(doubling(40, "&a0 x", aliases), tooMuch),
		"doubling text":          withVars("{{ a40 }}", doubling(40, "x", "'{{ LAST }}{{ LAST }}'"), tooLong),
		"lists of variables":     withVars("{{ a40 }}", doubling(40, "x", "["+strings.Repeat("'{{ LAST }}', ", 30)+"]"), tooMuch),
		"doubling in a loop":     template(repeatedly(60, "1", "[n.v, n.v]"), tooMuch),
		"text joined to itself":  template(repeatedly(60, "'x'", "n.v ~ n.v"), tooLong),
		"a list added to itself": template(repeatedly(60, "[1]", "n.v + n.v"), tooMany),
		"a recursive macro":      template("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "300 deep"),
		"a recursive lookup":     template("{{ lookup('template', 'self.j2') }}", "recursive loop"),
		"a recursive include":    sls("{% include 'a.sls' %}", "300 deep"),
		"a recursive renderer":   sls("{{ salt['slsutil.renderer']('salt://a.sls') }}", "50 deep"),
		"a recursive state":      sls("{{ raise(salt['state.show_sls']('a') | first) }}", "50 deep"),
		"a range":                template("{% for i in range(10 ** 12) %}{% endfor %}", tooMany),
		"text times a number":    template("{{ 'x' * 10 ** 10 }}", tooLong),
		"a list times a number":  template("{{ [1] * 10 ** 10 }}", tooMany),
		"lists times a number":   template("{{ [[1] * 100000] * 100000 }}", tooMuch),
		"texts times a number":   template("{{ (['x' * 100000] * 100000) | to_json }}", tooLong),
		"a power":                template("{{ 9 ** (9 ** 9) }}", "1048576 bits"),
		"digits in YAML":         vars("a0: "+strings.Repeat("1", 5e6), "4300 digits"),
		"digits in JSON":         template("{{ ('1' * 5000000) | from_json }}", "4300 digits"),
		"long output":            template("{% set s = 'x' * 100000 %}{% for i in range(100000) %}{{ s }}{% endfor %}", tooLong),
		"long output in Salt":    sls("{% set s = 'x' * 100000 %}{% for i in range(100000) %}{{ s }}{% endfor %}", tooLong),
		"characters":             template("{{ ('x' * 10 ** 8) | list }}", tooMany),
		"pieces":                 template("{{ (',' * 10 ** 8).split(',') }}", tooMany),
		"words":                  template("{{ ('x ' * 10 ** 8).split() }}", tooMany),
		"replacements":           template("{{ ('x' * 100000) | regex_replace('x', 'y' * 100000) }}", tooLong),
		"backtracking":           template("{{ ('a' * 50 ~ 'b') is match('(a+)+$') }}", "more than 10s"),
		"a range of hosts":       hosts("h[0:9999][0:9999]", "more than 1000000 hosts"),
		"long names of hosts":    hosts("h[0:999][0:999]"+strings.Repeat("x", 3000), "300 bytes"),
	}
}

func TestInputPastALimitIsRefusedWithinAMemoryCap(t *testing.T) {
	for name, c := range pastLimits() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			huge := filepath.Join(dir, "huge")
			err := errors.Join(os.WriteFile(huge, nil, 0o644), os.Truncate(huge, 3<<30))
			for name, content := range c.files {
				path := filepath.Join(dir, name)
				err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
			}
			if err != nil {
				t.Fatal(err)
			}
			cmd := exec.Command("/bin/sh", "-c", capped+c.command)
			cmd.Dir = dir
			output, err := cmd.CombinedOutput()
			if err == nil || !strings.Contains(string(output), c.want) || strings.Contains(string(output), "goroutine ") {
				t.Errorf("want a refusal with %q, got %v:\n%.1000s", c.want, err, output)
			}
		})
	}
}
