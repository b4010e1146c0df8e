package analysis

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// followInclude walks all that include_tasks or include_role may bring in.
func (a *analysis) followInclude(t *playbook.Task, s site) {
	if t.Is("include_role") {
		a.followWhenKnown(t, func() { a.includeRoles(t, s) })
	} else {
		a.followWhenKnown(t, func() { a.includeFiles(t, s) })
	}
}

func (a *analysis) followWhenKnown(t *playbook.Task, follow func()) {
	type inclusion struct {
		source *yaml.Node
		play   *playbook.Play
	}
	if !a.isFirst(inclusion{t.Source, t.Play}) {
		return
	}
	for _, v := range t.Args.All() {
		if value.IsTemplate(v) {
			a.later(follow)
			return
		}
	}
	follow()
}

func (a *analysis) includeFiles(t *playbook.Task, s site) {
	written := playbook.FileNameIn(t.Args)
	names := a.patterns(written, s)
	folders := a.folders(s, "tasks")
	if t.IsHandler {
		folders = append(a.folders(s, "handlers"), folders...)
	}
	if name, isPlain := written.(string); isPlain {
		if path := a.Loader.IncludeName(t, t.Args); !datafile.IsFile(path) {
			a.missing = append(a.missing, missingFile{site: s, name: name, pos: t.Pos, folders: folders})
			a.hasUnknownSource, s.play.hasUnknownHandlers = true, true
			return
		}
		a.include(t, t.Args, s)
		return
	}
	files := slices.DeleteFunc(a.seek(names, t.Pos, folders, s), func(m match) bool { return !m.isExact && !a.holdsTasks(m.path) })
	for _, file := range files {
		inner := s.within(len(files) == 1)
		if !file.isExact {
			inner, a.hasUnknownSource = s.atMost(guessed), true
		}
		// The name stays relative where it can, since includes within the file are sought from it.
		args := value.DictOf("file", file.path)
		if short, err := filepath.Rel(filepath.Dir(t.Pos.File), file.path); err == nil && a.Loader.IncludeName(t, value.DictOf("file", short)) == file.path {
			args.Set("file", short)
		}
		if file.path != t.Pos.File {
			a.include(t, args, inner)
		}
	}
	if len(files) == 0 {
		a.giveUp(t, written, s)
	}
}

func (a *analysis) holdsTasks(path string) bool {
	if !slices.Contains(a.Files.Extensions, filepath.Ext(path)) {
		return false
	}
	root, err := a.Files.Load(path)
	return err == nil && root.IsList() && !slices.ContainsFunc(root.Items, func(item *yaml.Node) bool {
		return !item.IsDict() || item.Get("src") != nil || item.Get("hosts") != nil ||
			slices.ContainsFunc(item.Entries, func(e yaml.Entry) bool { return strings.HasSuffix(e.Name(), "import_playbook") })
	})
}

func (a *analysis) giveUp(t *playbook.Task, written value.Value, s site) {
	a.hasUnknownSource, s.play.hasUnknownHandlers = true, true
	a.notFollowed(written, t.Pos)
}

func (a *analysis) includeRoles(t *playbook.Task, s site) {
	written := t.Args.Get("name")
	if written == nil {
		written = t.Args.Get("role")
	}
	roles := a.roleNames(a.patterns(written, s), t)
	if len(roles) == 0 {
		a.giveUp(t, written, s)
	}
	for _, role := range roles {
		args, inner := value.DictOf("name", role.path), s.within(len(roles) == 1)
		if !role.isExact {
			inner, a.hasUnknownSource, s.play.hasUnknownHandlers = s.atMost(guessed), true, true
		}
		var computed []string
		for _, part := range []string{"tasks_from", "vars_from", "defaults_from", "handlers_from"} {
			if from, isPlain := t.Args.Get(part).(string); isPlain {
				args.Set(part, from)
			} else if t.Args.Has(part) {
				computed, inner = append(computed, part), inner.atMost(guessed)
			}
		}
		a.includeEachPart(t, args, computed, inner)
	}
}

// includeEachPart includes a role, and then again for each file that a computed option such as tasks_from may name.
func (a *analysis) includeEachPart(t *playbook.Task, args *value.Dict, computed []string, s site) {
	loaded := a.include(t, args, s)
	if loaded == nil || len(loaded.Roles) == 0 {
		return
	}
	role := loaded.Roles[len(loaded.Roles)-1]
	for _, part := range computed {
		names := a.patterns(t.Args.Get(part), s)
		for _, file := range a.listing(filepath.Join(role.Path, strings.TrimSuffix(part, "_from"))) {
			if anyMatches(names, file) || anyMatches(names, strings.TrimSuffix(file, filepath.Ext(file))) {
				other := args.Copy()
				other.Set(part, file)
				a.include(t, other, s)
			}
		}
	}
}

// roleNames returns the roles that fit the names, with each one's name as its path.
func (a *analysis) roleNames(names []pattern, t *playbook.Task) (roles []match) {
	isKnown := !slices.ContainsFunc(names, func(p pattern) bool { return !p.isExact() })
	dirs := append([]string{filepath.Join(t.Play.Dir, "roles")}, a.Config.List("DEFAULT_ROLES_PATH")...)
	add := func(name string) {
		if !slices.Contains(roles, match{name, isKnown}) {
			roles = append(roles, match{name, isKnown})
		}
	}
	for _, name := range names {
		if isKnown {
			add(string(name))
			continue
		}
		parent, _ := filepath.Split(string(name))
		for i := 0; i < len(dirs) && pattern(parent).isExact(); i++ {
			entries, _ := os.ReadDir(filepath.Join(dirs[i], parent)) // most of these folders do not exist
			for _, entry := range entries {
				if name.matches(parent+entry.Name()) && datafile.IsDir(filepath.Join(dirs[i], parent, entry.Name())) {
					add(parent + entry.Name())
				}
			}
		}
	}
	return roles
}

func (a *analysis) include(t *playbook.Task, args *value.Dict, s site) *playbook.Loaded {
	loopVars := &value.Dict{}
	for _, name := range s.locals {
		loopVars.Set(name, &value.Undefined{Err: func() error {
			return value.Errorf(value.UndefinedError, "'%s' is known only in a run", name)
		}})
	}
	a.here = s
	loaded, err := a.Loader.Include(t, args, loopVars)
	if err != nil {
		if s.reach != guessed {
			a.unloadable(nil, err)
		}
		return nil
	}
	s.task, s.locals = nil, nil
	a.walkSteps(loaded.Steps, s)
	a.walkHandlers(loaded.Handlers, s)
	return loaded
}
