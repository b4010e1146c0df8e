package compile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt/compile"
	"github.com/slipway-project/slipway/internal/salt/pillar"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

func minionWith(t testing.TB, files string) *minion { return newMinion(t, txtar.Parse([]byte(files))) }

// text returns what a template renders to, or its error.
func (m *minion) text(t testing.TB, source string) string {
	text, err := m.renderer.Text(t.Context(), m, render.Template{Source: source})
	if err != nil {
		return err.Error()
	}
	return text
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestPython2Formulas(t *testing.T) {
	expect(t, minionWith(t, "").text(t, "{% set d = {'a': 1, 'b': 2} %}{% for k, v in d.iteritems() %}{{ k }}{{ v }}{% endfor %} "+
		"{{ d.iterkeys()|list }} {{ d.itervalues()|sum }} {{ d.has_key('a') }} {{ d.keys()[0] }} {{ d.values()[-1] }} "+
		"{{ d.items()[:1] }} {{ d.keys() + ['c'] }} {{ d.keys()|yaml }} {{ d.keys()|json }} {{ 0600 }} {{ 00 }} {{ 0.5 }} {{ 0x10 }}"),
		`a1b2 ['a', 'b'] 3 True a 2 [('a', 1)] ['a', 'b', 'c'] [a, b] ["a", "b"] 600 0 0.5 16`)
}

func TestMistakesAreReportedTogetherAtTheirLines(t *testing.T) {
	m := minionWith(t, `
-- states/base/all.sls --
{% for i in range(3) %}
pad{{ i }}: test.nop
{% endfor %}
include: [undefined, broken, looped, again, python, secret, late, custom, filter, imports, agaim]
-- states/base/undefined.sls --

a: {{ pilar.x }}
-- states/base/broken.sls --
{% set x = [
  1] -%}
{% include 'part.yaml' %}
-- states/base/part.yaml --
{# a comment #}
b: c: d
-- states/base/looped.sls --
{% for i in range(2) %}
{#- why #}
same: test.nop
{% endfor %}
-- states/base/again.sls --
{% if true %}


pad1: test.nop
{% endif %}
-- states/base/python.sls --
#!mako
-- states/base/secret.sls --
#!gpg|yaml
-- states/base/late.sls --
#!yaml|jinja
-- states/base/custom.sls --
a: {{ salt.mymodule.run() }}
-- states/base/filter.sls --
a: {{ '/etc'|list_files }}
-- states/base/imports.sls --

{% import_yaml 'part.yaml' as part %}
`)
	_, err := compile.High(t.Context(), m.renderer, m, compile.Request{SLS: []string{"all"}})
	mistakes, _ := errors.AsType[diag.List](err)
	want := []string{
		"undefined.sls:2 'pilar' is undefined|did you mean 'pillar'",
		"part.yaml:2 mapping values are not allowed",
		"looped.sls:3 found conflicting ID 'same'",
		"again.sls:4 The conflicting ID is 'pad1'|all.sls:2",
		"python.sls:1 the renderer 'mako' is not supported",
		"secret.sls:1 the renderer 'yaml' is not supported at that place",
		"late.sls:1 the renderer 'jinja' is not supported at that place",
		"custom.sls:1 'mymodule.run' is not available",
		"filter.sls:1 the filter 'list_files' is not supported",
		"imports.sls:2 at line 2 of the loaded text",
		"all.sls:4 Specified SLS agaim|did you mean 'again'",
	}
	if len(mistakes) != len(want) {
		t.Fatalf("got %s", diag.Render(err))
	}
	for i, mistake := range mistakes {
		place, parts, _ := strings.Cut(want[i], " ")
		got := diag.Locate(mistake)
		expect(t, fmt.Sprint(filepath.Base(got.Pos.File), ":", got.Pos.Line), place)
		for part := range strings.SplitSeq(parts, "|") {
			if !strings.Contains(got.Message+got.Hint, part) {
				t.Errorf("%s lacks %q", diag.Render(mistake), part)
			}
		}
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	m := minionWith(t, "-- states/base/a.sls --\n\ufeff#!jinja|yaml\r\n{% import_yaml 'b.yaml' as b %}\r\nx:\r\n  test.nop:\r\n    - name: {{ b.name }}\r\n"+
		"-- states/base/b.yaml --\n\ufeffname: y\r\n")
	chunk := must(must(compile.High(t.Context(), m.renderer, m, compile.Request{SLS: []string{"a"}})).Chunks())[0]
	expect(t, fmt.Sprint(chunk.Tag(), " ", chunk.Pos.Line), "test_|-x_|-y_|-nop 3")
}

func TestChangesStayInTheirRun(t *testing.T) {
	m := minionWith(t, "-- minion --\npillar: {app: {ports: [80]}}\ngrains: {roles: []}\n")
	before := value.Repr(m.options)
	var hosts sync.WaitGroup
	for range 8 {
		hosts.Go(func() {
			expect(t, m.text(t, "{% do pillar.app.ports.append(1) %}{% do salt.pillar.get('app:ports').append(2) %}"+
				"{% do salt.defaults.merge(salt.config.get('app'), {'a': 1}) %}{% do grains.roles.append(3) %}{% do opts.clear() %}"+
				"{% do salt['pillar.items']().app.clear() %}{{ pillar.app }} {{ salt.grains.get('roles') }}"), "{'ports': [80, 1, 2], 'a': 1} [3]")
		})
	}
	hosts.Wait()
	pillar.Merge(m.options.GetDict("pillar"), value.DictOf("app", value.DictOf("b", 1)))
	expect(t, value.Repr(m.options), before)
}

func TestAHostsTextIsNeverEvaluated(t *testing.T) {
	m := minionWith(t, `
-- states/base/a.sls --
a:
  file.managed:
    - contents: {{ salt['cmd.run']('motd')|json }}
`)
	m.hostAnswers = value.DictOf("cmd.run ('motd',) {}", "{{ 6 * 7 }}")
	expect(t, m.text(t, "{{ salt.cmd.run('motd') }}"), "{{ 6 * 7 }}")
	expect(t, m.text(t, "{{ salt.slsutil.renderer(string='a: 1') }}"), "{'a': 1}")
	expect(t, m.text(t, "{{ salt.slsutil.renderer(string=salt.cmd.run('motd')) }}"),
		"Jinja error: slsutil.renderer: a string is not rendered as a template, since it may hold a host's text")

	ctx := render.BeginRun(t.Context())
	chunks := must(must(compile.High(ctx, m.renderer, m, compile.Request{SLS: []string{"a"}})).Chunks())
	_, err := m.renderer.Text(ctx, m, render.Template{Source: chunks[0].Args.GetString("contents")})
	expect(t, fmt.Sprint(err), "an inline template is not rendered, since the result of cmd.run holds Jinja's tags and may be a part of it")
}

func TestFindStaysBelowTheRoots(t *testing.T) {
	m := minionWith(t, "-- states/base/a/b --\n-- states/dev/c --\n-- secret --\n")
	for address, want := range map[string]string{
		"salt://a/b": "/states/base/a/b", "salt:///a/../a/b": "/states/base/a/b", "salt://c?saltenv=dev": "/states/dev/c",
		"salt://../../secret": "", "salt://a/../../../secret": "", "salt://" + m.folder + "/secret": "", "salt://a": "", "salt://c": "",
	} {
		file, err := render.Find(m.Files(), "", address)
		if expect(t, strings.TrimPrefix(file, m.folder), want); (want == "") != errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestTheMineAsksEachPeerOnce(t *testing.T) {
	var all []*minion
	for _, id := range []string{"web1", "web2", "db1"} {
		m := minionWith(t, "-- minion --\nid: "+id+`
pillar:
  mine_functions:
    network.ip_addrs: [eth0]
    password: {mine_function: pillar.get, key: secret, allow_tgt: 'db*'}
    odd: {mine_function: no.such}
  secret: s`+"\n")
		m.hostAnswers = value.DictOf("network.ip_addrs ('eth0',) {}", value.NewList(id+"-address"))
		all = append(all, m)
		m.functions = all[0].functions
	}
	for _, m := range all {
		m.peers = all
		m.Options().Set("cachedir", t.TempDir())
	}
	web, db := all[0], all[2]
	const get = "{{ salt.mine.get('web*', 'network.ip_addrs') }}"
	expect(t, db.text(t, get), "{'web1': ['web1-address'], 'web2': ['web2-address']}")
	expect(t, web.text(t, "{{ salt.mine.get('E@web.', ['network.ip_addrs', 'no'], 'compound', exclude_minion=True) }}"),
		"{'network.ip_addrs': {'web2': ['web2-address']}}")
	expect(t, fmt.Sprint(web.asked, db.asked), "1 0")
	web.text(t, "{{ salt.mine.update() }}"+get)
	expect(t, fmt.Sprint(web.asked, all[1].asked), "2 1")

	expect(t, web.text(t, "{{ salt.mine.get('web1', 'password') }}")+db.text(t, "{{ salt.mine.get('web1', 'password') }}"), "{}{'web1': 's'}")
	expect(t, web.text(t, "{{ salt.mine.send('who', 'id', mine_function='config.get') }} {{ salt.mine.delete('network.ip_addrs') }}"), "True True")
	expect(t, db.text(t, "{{ salt.mine.get('*', 'who') }} "+get), "{'web1': 'web1'} {'web2': ['web2-address']}")
	expect(t, web.text(t, "{{ salt.mine.flush() }} {{ salt.mine.get('*', 'who') }}"), "True {}")
	if got := web.text(t, "{{ salt.mine.get('db1', 'odd') }}"); !strings.Contains(got, "the mine function no.such of db1") {
		t.Errorf("a peer that cannot answer gave %s", got)
	}
}

func TestWhatSaltPassesOverInSilenceIsAWarning(t *testing.T) {
	m := minionWith(t, "-- states/base/a.sls --\n{% if 'my.function' in salt %}{% endif %}\na:\n  test.nop:\n    - require_in: [nobody]\n")
	must(must(compile.High(t.Context(), m.renderer, m, compile.Request{SLS: []string{"a"}})).Chunks())
	expect(t, strings.Join(m.warnings, "\n"), "a template asks for salt['my.function'], and finds it undefined: 'my.function' is not available.\n"+
		"require_in in state 'a' in SLS 'a' names 'nobody', which matches no state, so it has no effect")
}

func TestMistakesInAPillarTree(t *testing.T) {
	m := minionWith(t, "-- pillar/base/top.sls --\nbase:\n  '*': [a, b]\n-- pillar/base/a.sls --\na: {{ salt.mine.get('*', 'x') }}\n")
	_, err := pillar.Load(t.Context(), m.renderer, m, m.roots("pillar_roots"))
	expect(t, fmt.Sprint(err), "Rendering SLS 'a' failed: Jinja error: mine.get cannot be called from a pillar file, since pillar defines the mine\n"+
		"Specified SLS 'b' in environment 'base' is not available on the salt master")
}

func TestSubfiltersNarrowATopFilesTarget(t *testing.T) {
	m := minionWith(t, "-- states/base/top.sls --\nbase:\n  '*':\n    - a\n    - subfilter: {'web*': [b], 'db*': [c]}\n")
	expect(t, value.Repr(must(compile.Top(t.Context(), m.renderer, m))), "{'base': ['a', 'b']}")
}

// BenchmarkCompile compiles each "sls" question of the cases with nothing read beforehand.
func BenchmarkCompile(b *testing.B) {
	for _, file := range caseFiles(b) {
		m, questions, answers := openCase(b, file)
		for _, question := range questions {
			if names, isSLS := strings.CutPrefix(question, "sls "); isSLS && answers.GetDict(question).Has("chunks") {
				b.Run(filepath.Base(file)+"/"+names, func(b *testing.B) {
					for b.Loop() {
						m.renderer = render.New()
						must(m.answer(b.Context(), question))
					}
				})
			}
		}
	}
}
