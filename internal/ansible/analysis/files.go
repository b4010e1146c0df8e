package analysis

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// missingFile is one that is named outright, and is not there yet.
type missingFile struct {
	site
	name    string
	pos     diag.Pos
	folders []folder
}

// followFiles finds the controller's files that a task reads.
func (a *analysis) followFiles(t *playbook.Task, s site) {
	isLocal := !value.Truthy(t.Args.Get("remote_src")) && !t.Args.Has("copy") && t.ArgsFrom == nil
	switch {
	case t.IsInclude():
		a.followInclude(t, s)
	case t.Is("include_vars"):
		a.later(func() { a.followVars(t, s) })
	case t.Is("template"):
		a.later(func() { a.followTemplate(t, s) })
	case (t.Is("copy") || t.Is("unarchive")) && isLocal && len(t.DefaultsFor(t.Module.Name)) == 0:
		a.later(func() { a.filesOf(t, "src", "files", s.within(!t.Args.Has("creates"))) })
	case t.Is("script"):
		line, _ := cmp.Or(t.Args.Get(module.RawParams), t.Args.Get("cmd")).(string)
		if words := strings.Fields(line); len(words) > 0 && !strings.ContainsAny(words[0], `"'\`) {
			a.seek([]pattern{pattern(words[0])}, t.Pos, a.folders(s, "files"), s)
		}
	}
}

// filesOf returns the files that an argument may name.
func (a *analysis) filesOf(t *playbook.Task, argument, kind string, s site) []match {
	if t.Args.Get(argument) == nil {
		return nil
	}
	names := a.patterns(t.Args.Get(argument), s)
	if kind == "files" && slices.ContainsFunc(names, func(p pattern) bool { return !p.isExact() }) {
		return nil // nothing is read from them, and none is sure to be needed
	}
	return a.seek(names, t.ArgPos(argument), a.folders(s, kind), s)
}

// seek is matching, and notes each name that must exist but does not.
func (a *analysis) seek(names []pattern, pos diag.Pos, folders []folder, s site) []match {
	areChoices := s.task.LoopLookup == "first_found" || strings.Contains(value.Repr(s.task.Args), "first_found")
	if !areChoices && !slices.ContainsFunc(names, func(p pattern) bool { return !p.isExact() }) {
		for _, name := range names {
			if name != "" && a.matching([]pattern{name}, folders) == nil {
				a.missing = append(a.missing, missingFile{site: s.within(len(names) == 1), name: string(name), pos: pos, folders: folders})
			}
		}
	}
	return a.matching(names, folders)
}

func (a *analysis) followTemplate(t *playbook.Task, s site) {
	syntax, isKnown := syntaxFrom(t.Args.Get)
	files := a.filesOf(t, "src", "templates", s)
	for _, file := range files {
		if isKnown && t.ArgsFrom == nil && !strings.Contains(value.Repr(value.Tuple(t.DefaultsFor("template"))), "_string") {
			a.scanFile(file, syntax, s.within(len(files) == 1))
		}
	}
}

func (a *analysis) followVars(t *playbook.Task, s site) {
	argument := "file"
	if t.Args.Has(module.RawParams) {
		argument = module.RawParams
	}
	files := a.filesOf(t, argument, "vars", s)
	if t.Args.Has("dir") {
		argument, files = "dir", a.matching(product(a.patterns(t.Args.Get("dir"), s), []pattern{"/" + wildcard}), a.folders(s, "vars"))
		for _, dir := range a.matching(a.patterns(t.Args.Get("dir"), s), a.folders(s, "vars")) {
			for _, below := range a.listing(dir.path) {
				files = append(files, match{path: filepath.Join(dir.path, below)})
			}
		}
		files = slices.DeleteFunc(files, func(file match) bool {
			return !t.Args.Has("extensions") && !isOneOf(filepath.Ext(file.path), " .yml .yaml .json ")
		})
	}
	if name := t.Args.Get("name"); name != nil {
		a.defineWhole(value.Str(name), files, s)
		return
	}
	for _, file := range files {
		a.readVars(file, source{}, s)
	}
	if len(files) == 0 && t.LoopLookup != "first_found" {
		a.hasUnreadFile = true
		if written := cmp.Or(t.Args.Get(argument), t.ArgsFrom); value.IsTemplate(written) {
			a.notFollowed(written, t.ArgPos(argument))
		}
	}
	a.hasUnknownSource = a.hasUnknownSource || len(files) == 0 || slices.ContainsFunc(files, func(m match) bool { return !m.isExact })
}

// defineWhole is for include_vars with a name, under which it puts all that it reads.
func (a *analysis) defineWhole(name string, files []match, s site) {
	isKnown := false
	for _, file := range files {
		if vars, err := a.Files.LoadVars(file.path); err == nil {
			a.defineNamed(name, vars, s.task.ArgPos("name"), s)
			if isKnown = len(files) == 1 && file.isExact; isKnown {
				a.scan(vars, site{reach: possible, variable: name})
			}
		}
	}
	if !isKnown {
		a.defineNamed(name, unknown{}, s.task.ArgPos("name"), s)
	}
}

func (a *analysis) judgeFiles() {
	var mentions []string
	for i := 0; i < len(a.tasks) && len(a.missing) > 0; i++ {
		t := a.tasks[i]
		args := t.Args.Copy()
		if !t.Is("fetch") {
			args.Delete("src")
		}
		if !t.IsInclude() && !t.Is("include_vars") && !t.Is("script") && !t.Is("debug") && !t.Is("set_fact") {
			mentions = append(mentions, value.Repr(args))
		} else {
			mentions = append(mentions, "")
		}
	}
	for _, m := range a.missing {
		base, mayBeWritten := filepath.Base(m.name), anyMatches(a.passwordFiles, m.name)
		for i, mention := range mentions {
			if strings.Contains(mention, base) && (m.task == nil || a.tasks[i].Source != m.task.Source) {
				// The inventory or the command line may make any host local.
				mayBeWritten, m.site = mayBeWritten || mayWriteHere(a.tasks[i]), m.atMost(possible)
			}
		}
		if !mayBeWritten {
			a.reportMissing(m)
		}
	}
}

// mayWriteHere reports whether a task may make a file on the controller.
func mayWriteHere(t *playbook.Task) bool {
	hosts := value.Str(t.Play.Hosts.Value)
	return t.Is("fetch") || t.Is("synchronize") || t.Setting("delegate_to") != nil || t.Setting("connection") != nil ||
		strings.Contains(hosts, "local") || strings.Contains(hosts, "127.0.0.1") || strings.Contains(value.Repr(t.Args), "lookup(")
}

func (a *analysis) reportMissing(m missingFile) {
	var neighbours []string
	for _, in := range m.folders {
		entries, _ := os.ReadDir(filepath.Dir(config.ExpandPath(m.name, in.path))) // only for a hint
		for _, entry := range entries {
			neighbours = append(neighbours, entry.Name())
		}
	}
	base := filepath.Base(m.name)
	nearest, isSlip := check.Nearest(base, neighbours)
	// A path outside the project belongs to the machine that will do the run.
	isOutside := (filepath.IsAbs(m.name) || strings.HasPrefix(m.name, "~")) && !slices.ContainsFunc(m.folders, func(in folder) bool {
		return strings.HasPrefix(m.name, in.path+"/")
	})
	if isOutside && m.reach != certain && !isSlip {
		return
	}
	f := check.Finding{
		Rule: check.MissingFile, Pos: m.pos, Token: base, Message: fmt.Sprintf("there is no file '%s'", check.Place(diag.Pos{File: m.name})),
		Severity: check.ErrorIf(isSlip || (!isOutside && m.reach >= hostless)),
	}
	if at := slices.IndexFunc(m.folders, func(in folder) bool { return datafile.IsDir(in.path) }); at >= 0 && !filepath.IsAbs(m.name) {
		f.Hint = "it would be sought first in " + check.Place(diag.Pos{File: m.folders[at].path})
	}
	a.add(m.site, f.Suggesting(nearest, diag.Pos{}))
}
