package modules

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/pip"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

func pipModule() *module.Module {
	return define(module.Spec{
		Name: "pip", Summary: "Install, upgrade or remove Python's packages.", CheckMode: true,
		Traits: trait.Repeatable, Async: true,
		Options: []module.Option{
			namesOption("name", "Requirements, paths or addresses."),
			{Name: "version", Doc: "The version of a single `name`."},
			{Name: "requirements", Doc: "A file of requirements, on the host."},
			{Name: "state", Default: "present", Choices: []string{"present", "absent", "latest", "forcereinstall"}, Doc: "What should become of them."},
			{Name: "virtualenv", Type: module.Path, Doc: "The virtualenv to install into, which is made if it is missing."},
			{Name: "virtualenv_command", Type: module.Path, Default: "virtualenv", Doc: "The command that makes it, such as `python3 -m venv`."},
			{Name: "virtualenv_python", Doc: "Its interpreter."},
			{Name: "executable", Type: module.Path, Doc: "The pip to run, if not that of `ansible_python_interpreter` or of the Python that Ansible would discover."},
			{Name: "extra_args", Doc: "More options for pip."},
			{Name: "chdir", Type: module.Path, Doc: "The folder to run in."},
			{Name: "umask", Doc: "The umask to run under, as a quoted octal number."},
			switchOption("virtualenv_site_packages", false, "Let a new virtualenv see the system's packages."),
			switchOption("editable", false, "Install a link to the sources."),
			switchOption("break_system_packages", false, "Install even where the system manages Python's packages."),
			{Name: "_python", Doc: "The task's ansible_python_interpreter."},
			{Name: "_newest_python", Type: module.Int, Default: 13, Doc: "Without that, the highest minor version of Python 3 to look for."},
		},
		RequiredOneOf:     [][]string{{"name", "requirements"}},
		MutuallyExclusive: [][]string{{"name", "requirements"}, {"executable", "virtualenv"}},
	}, func(t *task) (*value.Dict, error) {
		p := &pip.Pip{Env: t.env}
		result, err := runPip(t, p)
		if refusal, ok := errors.AsType[*pip.CommandError](err); ok {
			var message string
			if p.Stdout != "" {
				message = "stdout: " + p.Stdout
			}
			if p.Stderr != "" {
				message += "\n:stderr: " + p.Stderr
			}
			return nil, withKeys(errors.New(message), "cmd", refusal.Command)
		}
		return result, err
	})
}

// pipNames undoes the splitting of `name` at the commas within one requirement, and adds `version`.
func (t *task) pipNames() (names []string, err error) {
	for part := range strings.SplitSeq(strings.Join(t.Strings("name"), ","), ",") {
		part = strings.TrimSpace(part)
		if last := len(names) - 1; last >= 0 && (strings.IndexAny(part, "<>=!~") == 0 && !strings.HasPrefix(part, "~/") || strings.Count(names[last], "[") > strings.Count(names[last], "]")) {
			names[last] += "," + part
		} else if part != "" {
			names = append(names, part)
		}
	}
	switch version := strings.TrimSpace(t.Str("version")); {
	case t.Has("version") && t.Str("state") == "latest":
		return nil, errors.New("version is incompatible with state=latest")
	case version == "" || names == nil:
	case len(names) > 1:
		return nil, errors.New("'version' argument is ambiguous when installing multiple package distributions. " +
			"Please specify version restrictions next to each package in 'name' argument.")
	case len(pip.ParseRequirement(names[0]).Bounds) > 0:
		return nil, errors.New("The 'version' argument conflicts with any version specifier provided along with a package name. " +
			"Please keep the version specifier, but remove the 'version' argument.")
	case '0' <= version[0] && version[0] <= '9':
		names[0] += "==" + version
	default:
		names[0] += version
	}
	return names, nil
}

func (t *task) virtualenvCommand() ([]string, error) {
	command, err := shellwords.Split(t.Str("virtualenv_command"))
	if err != nil || len(command) == 0 {
		return nil, fmt.Errorf("virtualenv_command: %w", cmp.Or(err, errors.New("no command given")))
	}
	isVenv := command[0] == "pyvenv" || slices.Contains(command, "-mvenv") || strings.Contains(strings.Join(command, " ")+" ", " -m venv ")
	if filepath.Base(command[0]) == command[0] {
		if command[0], err = t.tool(command[0]); err != nil {
			return nil, err
		}
	}
	if t.Bool("virtualenv_site_packages") {
		command = append(command, "--system-site-packages")
	}
	if !isVenv {
		return append(command, "-p"+cmp.Or(t.Str("virtualenv_python"), lastWord(t.python()))), nil
	} else if t.Bool("virtualenv_python") {
		return nil, errors.New("virtualenv_python should not be used when using the venv module or pyvenv as virtualenv_command")
	}
	return command, nil
}

// python returns the interpreter that Ansible would run this module in, whose packages the task is about.
func (t *task) python() string {
	if t.Bool("_python") {
		return t.Str("_python")
	}
	return cmp.Or(discoverPython(t.ctx, t.Int("_newest_python")), "python3")
}

// lastWord finds the interpreter in a setting such as "/usr/bin/env python3".
func lastWord(text string) string { return text[strings.LastIndexByte(text, ' ')+1:] }

// choosePip reports whether it made a virtualenv, or in check mode would have.
func (t *task) choosePip(p *pip.Pip, virtualenv string) (created bool, err error) {
	if t.Bool("executable") {
		return false, p.UseProgram(t.Str("executable"))
	} else if virtualenv == "" {
		return false, p.UsePython(t.ctx, strings.Fields(t.python()))
	} else if pip.IsVirtualenv(virtualenv) {
		return false, p.UseVirtualenv(virtualenv)
	}
	return true, change.Apply(t.ctx, change.Write(virtualenv), func() error {
		command, err := t.virtualenvCommand()
		if err != nil {
			return err
		}
		if err := p.CreateVirtualenv(t.ctx, command, virtualenv); err != nil {
			return err
		}
		return p.UseVirtualenv(virtualenv)
	})
}

func runPip(t *task, p *pip.Pip) (*value.Dict, error) {
	names, err := t.pipNames()
	if err != nil {
		return nil, err
	} else if p.Umask, err = t.umask(); err != nil {
		return nil, err
	}
	extra, err := shellwords.Split(t.Str("extra_args"))
	if err != nil {
		return nil, fmt.Errorf("extra_args: %w", err)
	} else if t.Bool("editable") && !slices.Contains(extra, "-e") {
		extra = append(extra, "-e")
	}
	if p.Env.Dir = cmp.Or(t.absolute("chdir"), t.env.TempDir()); t.Bool("break_system_packages") {
		p.Env = p.Env.With("PIP_BREAK_SYSTEM_PACKAGES=1")
	}
	virtualenv := t.absolute("virtualenv")
	if virtualenv != "" && t.Bool("chdir") {
		virtualenv = files.Join(p.Env.Dir, t.Str("virtualenv"))
	}
	created, err := t.choosePip(p, virtualenv)
	state := t.Str("state")
	switch {
	case err != nil:
		return nil, err
	case names == nil && !t.Bool("requirements"):
		t.Warn("No valid name or requirements file found.")
		return value.DictOf("changed", created), nil
	}
	words := slices.Concat(map[string][]string{
		"present": {"install"}, "absent": {"uninstall", "-y"}, "latest": {"install", "-U"}, "forcereinstall": {"install", "-U", "--force-reinstall"},
	}[state], extra, names)
	if names == nil {
		words = append(words, "-r", t.Str("requirements"))
	}
	words = t.expandAll(words)
	apply := func() (*value.Dict, error) {
		isCheckout := regexp.MustCompile(`^(svn|git|hg|bzr)\+`).MatchString
		changed, err := p.Apply(t.ctx, words, names == nil || slices.ContainsFunc(names, isCheckout))
		return value.DictOf("changed", changed || created, "cmd", slices.Concat(p.Command, words), "name", t.Args.Get("name"),
			"version", t.Args.Get("version"), "state", state, "requirements", t.Args.Get("requirements"),
			"virtualenv", textOrNone(virtualenv), "stdout", p.Stdout, "stderr", p.Stderr), err
	}
	predict := func() (*value.Dict, error) {
		if created || len(extra) > 0 || names == nil || state == "latest" {
			return value.DictOf("changed", true), nil
		}
		return t.predictPip(p, names)
	}
	return change.ApplyOrPredict(t.ctx, change.Program(slices.Concat(p.Command, words)...), apply, predict)
}

// predictPip compares plain requirements with what is installed.
func (t *task) predictPip(p *pip.Pip, names []string) (*value.Dict, error) {
	listing, err := p.List(t.ctx)
	needsWork := func(name string) bool {
		return pip.ParseRequirement(name).MetBy(listing) == (t.Str("state") == "absent")
	}
	changed := t.Str("state") == "forcereinstall" || slices.ContainsFunc(names, needsWork)
	return value.DictOf("changed", changed, "cmd", strings.Join(p.ListCommand(), " "), "stdout", p.Stdout,
		"stderr", p.Stderr), err
}
