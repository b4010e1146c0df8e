package action

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// idleRawOptions are those of command. Ansible takes them out of raw's text, and does nothing with them.
const idleRawOptions = "creates removes chdir stdin stdin_add_newline strip_empty_ends"

func rawSpec() module.Spec {
	options := []module.Option{{Name: "executable", Doc: "The shell to use instead of the login shell."}}
	for name := range strings.FieldsSeq(idleRawOptions) {
		options = append(options, module.Option{Name: name, Doc: "Has no effect, as in Ansible, and gives a warning."})
	}
	return module.Spec{
		Name: "raw", Summary: "Run a command line over the bare connection, without the agent.", FreeForm: true,
		Options: options,
	}
}

func runRaw(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	if task.Check() {
		return value.DictOf("skipped", true), nil
	}
	if !isSet(args, module.RawParams) {
		return nil, errors.New("no command given")
	}
	for name := range strings.FieldsSeq(idleRawOptions) {
		if isSet(args, name) {
			task.Warn("'" + name + "' has no effect on raw, here as in Ansible")
		}
	}
	code, stdout, stderr, err := task.Raw(ctx, value.Str(args.Get(module.RawParams)), args.GetString("executable"))
	if err != nil {
		return nil, err
	}
	result := value.DictOf("rc", code, "stdout", stdout, "stderr", stderr, "changed", true)
	if code != 0 {
		result.Update(value.DictOf("failed", true, "msg", "non-zero return code"))
	}
	return result, nil
}

func runShell(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	if !isSet(args, "executable") {
		shell, _, err := task.Var("ansible_shell_executable")
		if err != nil {
			return nil, err
		}
		args.Set("executable", shell)
	}
	return task.Call(ctx, &wire.Request{Op: "shell", Args: args})
}

func runScript(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	if isSet(args, module.RawParams) && isSet(args, "cmd") {
		return nil, errors.New("parameters are mutually exclusive: _raw_params|cmd")
	}
	name, arguments, err := cutFirstWord(strings.TrimSpace(cmp.Or(args.GetString(module.RawParams), args.GetString("cmd"))))
	if err != nil {
		return nil, err
	}
	path, err := task.FindFile("files", name)
	if err != nil {
		return nil, err
	}
	file, err := fileUpload(task, path, isSet(args, "decrypt"))
	if err != nil {
		return nil, err
	}
	args.Update(value.DictOf("_name", filepath.Base(path), "_arguments", arguments))
	return task.Call(ctx, &wire.Request{Op: "script", Args: args, Files: []wire.File{file}})
}

// cutFirstWord unquotes a command line's first word, and leaves the rest for the shell.
func cutFirstWord(line string) (word, rest string, err error) {
	for end := range len(line) + 1 {
		if end < len(line) && !strings.ContainsRune(" \t\r\n", rune(line[end])) {
			continue
		}
		var words []string
		if words, err = shellwords.Split(line[:end]); len(words) == 1 {
			return words[0], line[end:], nil
		}
	}
	return "", "", cmp.Or(err, errors.New("no script given"))
}

func runAsyncStatus(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	dir, found, err := task.Var("ansible_async_dir")
	if err != nil {
		return nil, err
	}
	if found && !task.Args().Has("_async_dir") {
		args.Set("_async_dir", dir)
	}
	return task.Call(ctx, &wire.Request{Op: "async_status", Args: args})
}
