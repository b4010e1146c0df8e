package render

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// scope gives a template Salt's variables.
type scope struct {
	ctx      context.Context
	minion   salt.Minion
	template Template
	isSLS    bool
	// variables are those that cost nothing to know.
	variables *value.Dict
	// place holds tplfile, tpldir and tpldot. In Salt, loading a template changes them for all later
	// imports, but not for a template that has begun: lastPlace is what the next import gets.
	place, lastPlace *value.Dict
}

func newScope(ctx context.Context, minion salt.Minion, t Template, isSLS bool) *scope {
	variables := value.DictOf("saltenv", t.Env, "salt", &functions{ctx: ctx, minion: minion})
	if isSLS || t.SLS != "" {
		variables.Set("proxy", &value.Dict{})
		describeSLS(variables, t)
	}
	variables.Update(value.DeepCopy(t.Context).(*value.Dict))
	return &scope{ctx: ctx, minion: minion, template: t, isSLS: isSLS, variables: variables}
}

func describeSLS(variables *value.Dict, t Template) {
	name := strings.TrimRight(strings.ReplaceAll(t.SLS, ".", "/"), "/")
	folder := name
	if t.Path != "" {
		file := filepath.ToSlash(t.Path)
		switch {
		case t.SLS == "":
			file = path.Base(file)
		case strings.HasSuffix(file, name+".sls"):
			file = name + ".sls"
		case strings.HasSuffix(file, name+"/init.sls"):
			file = name + "/init.sls"
		}
		folder = folderOf(file)
		variables.Set("tplpath", t.Path)
		variables.Update(placeOf(file, folder))
	}
	variables.Update(value.DictOf("sls", t.SLS, "slspath", folder, "slsdotpath", strings.ReplaceAll(folder, "/", "."),
		"slscolonpath", strings.ReplaceAll(folder, "/", ":"), "sls_path", strings.ReplaceAll(folder, "/", "_")))
}

func folderOf(file string) string { return file[:max(0, strings.LastIndexByte(file, '/'))] }

func placeOf(file, folder string) *value.Dict {
	place := value.DictOf("tplfile", file, "tpldir", folder, "tpldot", strings.ReplaceAll(folder, "/", "."))
	if folder == "" {
		place.Set("tpldir", ".")
	}
	return place
}

func (s *scope) Lookup(name string) (value.Value, bool, error) {
	if v, found := s.place.Find(name); found {
		return v, true, nil
	}
	if v, found := s.variables.Find(name); found {
		return v, true, nil
	}
	var shared *value.Dict
	var err error
	switch name {
	case "pillar":
		shared, err = s.minion.Pillar(s.ctx)
	case "grains":
		shared, err = s.minion.Grains(s.ctx)
	case "opts":
		return ownOptions(s.ctx, s.minion, s.isSLS), true, nil
	case "ifelse":
		v, _, _ := (&functions{s.ctx, s.minion}).Lookup("match.ifelse")
		return v, true, nil
	case "show_full_context":
		return jinja.Func(s.show), true, nil
	default:
		return nil, false, nil
	}
	return own(s.ctx, shared, s.isSLS), true, err
}

func (s *scope) Names() []string { return append(s.variables.Names(), "pillar", "grains", "opts") }

// show returns every variable, with what is not plain data as its repr.
func (s *scope) show(c *jinja.Call) (value.Value, error) {
	all := &value.Dict{}
	for _, name := range s.Names() {
		v, _, err := s.Lookup(name)
		if err != nil {
			return nil, err
		}
		all.Set(name, v)
	}
	all.Set("salt", value.Repr(all.Get("salt")))
	return value.DeepCopy(all), c.Unpack("")
}

func (s *scope) Globals() jinja.Scope {
	globals := *s
	globals.place = s.lastPlace
	return &globals
}

// loader finds the templates that one template, and those that it loads, include and import.
type loader struct {
	// check may refuse a file before it is compiled.
	check    func(file, source string) error
	renderer *Renderer
	syntax   jinja.Syntax
	scope    *scope
	loaded   map[string]*jinja.Template
}

func (l *loader) load(name string) (*jinja.Template, error) {
	if known := l.loaded[name]; known != nil {
		return known, nil
	}
	below, folder := name, folderOf(name)
	if first, _, _ := strings.Cut(name, "/"); first == "." || first == ".." {
		current, known, _ := l.scope.Globals().Lookup("tpldir")
		if !known {
			return nil, missing{name, l.scope.template.Env}
		}
		folder = value.Str(current)
		below = path.Join(folder, name)
	}
	l.scope.lastPlace = placeOf(name, folder)
	file, err := Find(l.scope.template.Roots, l.scope.template.Env, "salt://"+below)
	if err != nil {
		return nil, err
	}
	source, err := l.renderer.Read(file)
	if err == nil {
		err = l.check(file, source)
	}
	if err == nil {
		l.loaded[name], err = l.renderer.compile(file, source, l.syntax)
	}
	return l.loaded[name], err
}
