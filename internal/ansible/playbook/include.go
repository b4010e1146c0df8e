package playbook

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// maxIncludeDepth is far beyond the depth at which Ansible itself runs out of stack.
const maxIncludeDepth = 1000

// enter records that f is now inside the file path, which from brings in.
func (f *Frame) enter(path, from string, static bool) error {
	chain := append(slices.Clone(f.includedFrom), from)
	start := -1
	for i, file := range chain {
		if file == path {
			start = i
		}
	}
	if (static && start >= 0 && f.importsOnly(start)) || len(chain) > maxIncludeDepth {
		return diag.Errorf(diag.Pos{}, "A recursion loop was detected: %s", strings.Join(append(chain[max(start, 0):], path), " -> ")).
			WithHint("an import is always followed, whatever its 'when'; an include needs a 'when' that ends it")
	}
	f.includedFrom = chain
	if !static {
		f.lastInclude = len(chain)
	}
	return nil
}

// importsOnly reports whether nothing but imports led here from the file at that place in the chain.
func (f *Frame) importsOnly(since int) bool { return since >= f.lastInclude }

func roleNameIn(args *value.Dict) value.Value {
	if name := args.Get("name"); name != nil {
		return name
	}
	return args.Get("role")
}

// FileNameIn returns the file that the arguments of include_tasks or import_tasks name.
func FileNameIn(args *value.Dict) value.Value {
	if name := args.Get(module.RawParams); value.Truthy(name) {
		return name
	}
	return args.Get("file")
}

func checkInclude(t *Task) error {
	isRole, isImport := t.Is("include_role") || t.Is("import_role"), t.isImport()
	if !isImport && !t.IsInclude() {
		return nil
	}
	action := value.Str(t.Action)
	for _, name := range t.Args.Names() {
		if t.Module.Option(name) == nil && (name != module.RawParams || isRole) {
			return diag.Errorf(t.ArgPos(name), "Invalid options for %s: %s", action, name).
				WithHint("pass variables with the 'vars' keyword").Suggesting(name, optionNames(&t.Module.Spec))
		}
		if _, isText := value.AsString(t.Args.Get(name)); strings.HasSuffix(name, "_from") && !isText {
			return diag.Errorf(t.ArgPos(name), "Expected a string for %s but got %s instead", name, value.TypeName(t.Args.Get(name)))
		}
	}
	switch {
	case t.Args.Has("apply") && t.Args.GetDict("apply") == nil:
		return diag.Errorf(t.ArgPos("apply"), "Expected a dict for apply but got %s instead", value.TypeName(t.Args.Get("apply")))
	case isImport && t.Loop != nil:
		return diag.Errorf(t.Loop.Pos, "You cannot use loops on '%s' statements.", t.Module.Name).
			WithHint("use '%s' instead", strings.Replace(t.Module.Name, "import", "include", 1))
	case t.ArgsFrom != nil:
	case isRole && roleNameIn(t.Args) == nil:
		return diag.Errorf(t.Pos, "'name' is a required field for %s.", action)
	case !isRole && !value.Truthy(FileNameIn(t.Args)):
		return diag.Errorf(t.Pos, "No file specified for %s", action)
	}
	return nil
}

func optionNames(spec *module.Spec) []string {
	names := make([]string, len(spec.Options))
	for i, option := range spec.Options {
		names[i] = option.Name
	}
	return names
}

// findTasks returns where an included file is or, if it is nowhere, where it was expected. The order
// is Ansible's, in which a file beside the including one does not always come first.
func findTasks(f *Frame, t *Task, name string) string {
	base, usual, afterEach := f.Play.Dir, []string{f.Play.Dir}, []string{f.Play.Dir}
	var dirs []string
	folder := "tasks"
	if t.IsHandler {
		folder = "handlers"
	}
	if f.Role != nil {
		base, afterEach = filepath.Join(f.Role.Path, folder), []string{filepath.Join(f.Play.Dir, folder), f.Play.Dir}
		usual = append([]string{base, filepath.Join(f.Role.Path, "tasks"), f.Role.Path}, afterEach...)
		if t.Is("include_tasks") {
			dirs = slices.Clone(usual)
		}
		usual = append(usual, filepath.Dir(t.Pos.File))
	}
	nested := ""
	for _, dir := range f.includeDirs {
		if !filepath.IsAbs(nested) {
			nested = filepath.Join(dir, nested)
		}
		beside := config.ExpandPath(nested, base)
		if f.Role != nil {
			dirs = append(dirs, filepath.Join(beside, folder), config.ExpandPath(folder, ""))
		}
		dirs = append(append(dirs, beside), afterEach...)
	}
	for _, dir := range append(dirs, usual...) {
		if path := config.ExpandPath(name, dir); datafile.IsFile(path) {
			return path
		}
	}
	return config.ExpandPath(name, f.Play.Dir)
}

func (l *Loader) importStatically(t *Task, out *Loaded) (Step, error) {
	rendered, err := l.Render(t.Frame, t.Args)
	if err != nil {
		return nil, &diag.Error{
			Message: "Error when evaluating variable in import path: " + err.Error(), Cause: err,
			Hint: "an import sees only play, role and extra variables; an include also sees each host's",
		}
	}
	args := rendered.(*value.Dict)
	if t.Is("import_role") {
		return l.includeRole(t.Frame, t, args, t.ownVars, out)
	}
	steps, err := l.taskFile(t.Frame, t, value.Str(FileNameIn(args)), out)
	return &Block{Steps: steps}, err
}

// IncludeName returns the file or role that an include with these rendered arguments brings in.
func (l *Loader) IncludeName(t *Task, args *value.Dict) string {
	if t.Is("include_role") {
		return value.Str(roleNameIn(args))
	}
	return findTasks(t.Frame, t, value.Str(FileNameIn(args)))
}

// Include loads what include_tasks or include_role names, given its rendered arguments and loop variables.
func (l *Loader) Include(t *Task, args, loopVars *value.Dict) (*Loaded, error) {
	loaded, err := l.include(t, args, loopVars)
	return loaded, l.discreet(t.Frame, nil, err)
}

func (l *Loader) include(t *Task, args, loopVars *value.Dict) (*Loaded, error) {
	f := *t.outer
	f.Vars, f.Params, f.Collections = l.Merge(t.Vars, loopVars), l.Merge(t.Params, loopVars), t.Collections
	inner, err := l.child(&f, yaml.NodeOf(t.Args.GetDict("apply"), t.ArgPos("apply")).Entries, "Block", blockKeywords)
	if err != nil {
		return nil, err
	}
	out := &Loaded{asHandlers: t.IsHandler}
	if t.Is("include_role") {
		var step Step
		step, err = l.includeRole(inner, t, args, l.Merge(t.ownVars, loopVars), out)
		out.Steps = []Step{step}
	} else {
		out.Steps, err = l.taskFile(inner, t, value.Str(FileNameIn(args)), out)
	}
	return out, diag.At(t.Pos, err)
}

func (l *Loader) taskFile(outer *Frame, t *Task, name string, out *Loaded) ([]Step, error) {
	path := findTasks(outer, t, name)
	if !datafile.IsFile(path) {
		return nil, notFound(t.Pos, fmt.Sprintf("Could not find or access '%s' on the Ansible Controller.", path)).
			Suggesting(filepath.Base(path), namesIn(filepath.Dir(path), filepath.Dir(t.Pos.File)))
	}
	list, err := l.Files.Load(path)
	if err != nil {
		return nil, err
	}
	if !list.IsNull() && !list.IsList() {
		return nil, diag.Errorf(list.Pos, "included task files must contain a list of tasks").WithHint("start each task with '- '")
	}
	f := *outer
	f.includeDirs = append([]string{filepath.Dir(name)}, f.includeDirs...)
	if err := f.enter(path, t.Pos.File, t.Is("import_tasks")); err != nil {
		return nil, err
	}
	return l.steps(&f, list, "tasks", out)
}

func (l *Loader) includeRole(f *Frame, t *Task, args, vars *value.Dict, out *Loaded) (Step, error) {
	static := t.Is("import_role")
	options := map[string]bool{
		"allow_duplicates": true, "rolespec_validate": true,
		"public": (static || l.Config.IsSet("DEFAULT_PRIVATE_ROLE_VARS")) && !l.Config.Bool("DEFAULT_PRIVATE_ROLE_VARS"),
	}
	for name := range options {
		if v, given := args.Find(name); given {
			var ok bool
			if options[name], ok = module.ToBool(v); !ok {
				return nil, diag.Errorf(t.ArgPos(name), "the field '%s' has an invalid value (%s)", name, value.Repr(v)).WithHint("write true or false")
			}
		}
	}
	use := roleUse{
		name: value.Str(roleNameIn(args)), pos: t.Pos, vars: vars, from: map[string]string{},
		included: true, static: static, skipValidation: !options["rolespec_validate"],
	}
	for _, part := range []string{"tasks", "vars", "defaults", "handlers"} {
		if from := args.Get(part + "_from"); from != nil {
			use.from[part] = value.Str(from)
		}
	}
	if f.Role != nil {
		inner := *f
		inner.Params, f = l.Merge(f.Params, f.Role.Params), &inner
	}
	role, block, err := l.loadRole(f, use, out)
	if err != nil {
		return nil, err
	}
	role.Public, role.AllowDuplicates = options["public"], options["allow_duplicates"]
	if out.static {
		f.Play.Roles = append(f.Play.Roles, role)
	} else {
		out.Roles = append(out.Roles, role)
	}
	return block, nil
}
