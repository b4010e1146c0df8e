package modules

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

// OpenFiles is the option of command and shell that carries python_module_rlimit_nofile.
const OpenFiles = "_open_files"

func commandOptions(own ...module.Option) []module.Option {
	return append([]module.Option{
		{Name: "cmd", Doc: "The command, if it is not given as free-form text."},
		{Name: "argv", Type: module.List, Elements: module.Str, Doc: "The command as a list of words, which need no quoting."},
		{Name: "chdir", Type: module.Path, Doc: "The folder to run in."},
		{Name: "creates", Type: module.Path, Doc: "Do not run if this path or pattern exists."},
		{Name: "removes", Type: module.Path, Doc: "Run only if this path or pattern exists."},
		{Name: "stdin", Doc: "Text for the command's standard input."},
		{Name: "stdin_add_newline", Type: module.Bool, Default: true, Doc: "End `stdin` with a newline."},
		{Name: "strip_empty_ends", Type: module.Bool, Default: true, Doc: "Drop the line ends that finish stdout and stderr."},
		{Name: OpenFiles, Type: module.Int, Doc: "The soft limit on the command's open files."},
	}, own...)
}

func commandTraits(args *value.Dict) trait.Set {
	if args.Get("creates") != nil || args.Get("removes") != nil {
		return trait.Batchable | trait.Foreseeable
	}
	return trait.Batchable
}

func commandModule() *module.Module {
	return define(module.Spec{
		Name: "command", Summary: "Run a program, without a shell.", FreeForm: true, CheckMode: true,
		Traits: trait.Rule(commandTraits), RawOutput: true,
		Options: commandOptions(
			module.Option{Name: "expand_argument_vars", Type: module.Bool, Default: true, Doc: "Expand `~` and `$VARIABLES` in the arguments."},
			module.Option{Name: "executable", Doc: "Not used, with a warning; it belongs to `shell`."},
		),
	}, func(t *task) (*value.Dict, error) { return runCommand(t, programArguments) })
}

func shellModule() *module.Module {
	return define(module.Spec{
		Name: "shell", Summary: "Run a command line in a shell.", FreeForm: true, CheckMode: true,
		Traits: trait.Rule(commandTraits), RawOutput: true, Async: true,
		Options: commandOptions(
			module.Option{Name: "executable", Doc: "The shell to use instead of `/bin/sh`."},
			module.Option{Name: "expand_argument_vars", Type: module.Bool, Doc: "An error here; it belongs to `command`."},
		),
	}, func(t *task) (*value.Dict, error) {
		if t.Has("expand_argument_vars") {
			return nil, errors.New("Unsupported parameters for (shell) module: expand_argument_vars")
		}
		return runCommand(t, shellArguments)
	})
}

// argumentsFunc turns a command line, or else the argv option, into what is reported and what is run.
type argumentsFunc func(t *task, line string) (shown value.Value, argv []string, err error)

func programArguments(t *task, line string) (shown value.Value, argv []string, err error) {
	if t.Str("executable") != "" {
		t.Warn("As of Ansible 2.4, the parameter 'executable' is no longer supported with the 'command' module. Not using '%s'.", t.Str("executable"))
	}
	if argv = t.Strings("argv"); line != "" {
		argv, err = shellwords.Split(line)
	}
	if shown = value.StringList(argv); t.Bool("expand_argument_vars") {
		argv = t.expandAll(argv)
	}
	return shown, argv, err
}

func shellArguments(t *task, line string) (shown value.Value, argv []string, err error) {
	if shown = line; line == "" {
		shown, line = t.Args.Get("argv"), shellwords.Join(t.Strings("argv"))
	}
	return shown, []string{cmp.Or(t.Str("executable"), "/bin/sh"), "-c", line}, nil
}

// commandLine returns the free-form text, or the cmd option.
func (t *task) commandLine() string {
	if t.Has(module.RawParams) && t.Args.Get(module.RawParams) != "" {
		return value.Str(t.Args.Get(module.RawParams))
	}
	return t.Str("cmd")
}

func runCommand(t *task, arguments argumentsFunc) (*value.Dict, error) {
	result := value.DictOf("changed", false, "stdout", "", "stderr", "", "rc", nil, "cmd", nil, "start", nil, "end", nil, "delta", nil, "msg", "")
	line, hasArgv := t.commandLine(), t.Bool("argv")
	switch {
	case strings.TrimSpace(line) == "" && !hasArgv:
		return result, withKeys(errors.New("no command given"), "rc", 256)
	case line != "" && hasArgv:
		return result, withKeys(errors.New("only command or argv can be given, not both"), "rc", 256)
	}
	shown, argv, err := arguments(t, line)
	if err != nil {
		return nil, withKeys(err, "rc", 1)
	}
	result.Set("cmd", shown)
	if err := t.enter(t.Str("chdir")); err != nil {
		return result, fmt.Errorf("Unable to change directory before execution: %w", err)
	}
	if path, reason := t.alreadyDone(); reason != "" {
		verb := map[bool]string{false: "Did", true: "Would"}[t.Check]
		result.Update(value.DictOf("rc", 0, "stdout", "skipped, since "+path+" "+reason, "msg", verb+" not run command since '"+path+"' "+reason))
		return result, nil
	}
	apply := func() (*value.Dict, error) { return t.execute(argv, result) }
	predict := func() (*value.Dict, error) { return t.predictCommand(result), nil }
	return change.ApplyOrPredict(t.ctx, change.Command(argv...), apply, predict)
}

// predictCommand skips a command unless creates or removes says that it is needed.
func (t *task) predictCommand(result *value.Dict) *value.Dict {
	predictable := t.Has("creates") || t.Has("removes")
	result.Update(value.DictOf("rc", 0, "changed", predictable, "msg", "Command would have run if not in check mode"))
	if !predictable {
		result.Set("skipped", true)
	}
	return result
}

// enter moves the task, not the agent, to another folder.
func (t *task) enter(dir string) error {
	if dir == "" {
		return nil
	}
	if err := unix.Access(t.at(dir)+"/.", unix.X_OK); err != nil {
		return &fs.PathError{Op: "chdir", Path: dir, Err: err}
	}
	t.env.Dir = t.at(dir)
	return nil
}

// alreadyDone applies creates and removes. The reason is empty if the command should run.
func (t *task) alreadyDone() (path, reason string) {
	if path = t.Str("creates"); path != "" && files.Glob(t.env.Dir, path) != nil {
		return path, "exists"
	}
	if path = t.Str("removes"); path != "" && files.Glob(t.env.Dir, path) == nil {
		return path, "does not exist"
	}
	return "", ""
}

func (t *task) execute(argv []string, result *value.Dict) (*value.Dict, error) {
	input := t.Str("stdin")
	if input != "" && t.Bool("stdin_add_newline") {
		input += "\n"
	}
	start := time.Now()
	ran, err := t.env.RunWithInput(t.ctx, input, t.withOpenFiles(argv)...)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return value.DictOf("rc", int(errno), "stdout", "", "stderr", "", "cmd", shellwords.Join(argv)), err
	}
	if err != nil {
		return result, withKeys(err, "changed", true, "rc", ran.Code)
	}
	if t.Bool("strip_empty_ends") {
		ran.Stdout, ran.Stderr = strings.TrimRight(ran.Stdout, "\r\n"), strings.TrimRight(ran.Stderr, "\r\n")
	}
	result.Update(value.DictOf("changed", true, "rc", ran.Code, "stdout", ran.Stdout, "stderr", ran.Stderr))
	addTiming(result, start)
	return result, exitError(ran.Code)
}

// withOpenFiles has a shell set the limit, since the agent's own holds for all its tasks. A limit past the hard one becomes that.
func (t *task) withOpenFiles(argv []string) []string {
	if t.Int(OpenFiles) <= 0 {
		return argv
	}
	script := fmt.Sprintf(`ulimit -S -n %d 2>/dev/null || ulimit -S -n "$(ulimit -H -n)"; exec "$@"`, t.Int(OpenFiles))
	return append([]string{"/bin/sh", "-c", script, "sh"}, argv...)
}

func exitError(code int) error {
	if code == 0 {
		return nil
	}
	return errors.New("non-zero return code")
}

// addTiming sets start, end and delta as Python prints a datetime and a timedelta.
func addTiming(result *value.Dict, start time.Time) {
	const layout, day = "2006-01-02 15:04:05.000000", 24 * time.Hour
	end := time.Now()
	took := end.Sub(start)
	delta := fmt.Sprintf("%d:%s", took%day/time.Hour, time.Time{}.Add(took).Format("04:05.000000"))
	if days := took / day; days == 1 {
		delta = "1 day, " + delta
	} else if days > 1 {
		delta = fmt.Sprintf("%d days, %s", days, delta)
	}
	result.Update(value.DictOf("start", start.Format(layout), "end", end.Format(layout), "delta", delta))
}
