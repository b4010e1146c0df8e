package modules

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/scratch"
	"github.com/slipway-project/slipway/internal/host/terminal"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

func scriptModule() *module.Module {
	return define(module.Spec{
		Name: "script", Summary: "Send a script from the controller to the host, and run it there.", FreeForm: true, CheckMode: true,
		Traits: trait.Batchable, RawOutput: true,
		Options: []module.Option{
			{Name: "cmd", Doc: "The script's path and arguments, if they are not given as free-form text."},
			{Name: "chdir", Doc: "The folder to run in, as an absolute path."},
			{Name: "creates", Doc: "Do not run if this path exists. Patterns and `~` are not expanded."},
			{Name: "removes", Doc: "Run only if this path exists. Patterns and `~` are not expanded."},
			{Name: "executable", Doc: "The interpreter to run the script with."},
			DecryptOption(),
			{Name: "_name", Doc: "The script's file name."},
			{Name: "_arguments", Doc: "The rest of the command line."},
		},
		RequiredOneOf: [][]string{{module.RawParams, "cmd"}},
	}, runScript)
}

// DecryptOption declares the option of every module that reads a file on the controller.
func DecryptOption() module.Option {
	return module.Option{Name: "decrypt", Type: module.Bool, Default: true, Doc: "Decrypt a source file that is a vault."}
}

func runScript(t *task) (*value.Dict, error) {
	creates, removes, dir := t.Str("creates"), t.Str("removes"), t.Str("chdir")
	switch {
	case creates != "" && files.Exists(t.at(creates)):
		return skipped(creates + " exists, matching creates option"), nil
	case removes != "" && !files.Exists(t.at(removes)):
		return skipped(removes + " does not exist, matching removes option"), nil
	case dir != "" && !filepath.IsAbs(dir):
		return nil, fmt.Errorf("chdir %s must be an absolute path for a Unix-aware remote node", dir)
	}
	predict := func() (*value.Dict, error) {
		if creates == "" && removes == "" {
			return skipped("Check mode is not supported for this task."), nil
		}
		return value.DictOf("changed", true), nil
	}
	return change.ApplyOrPredict(t.ctx, change.Command(t.Str("_name")), t.executeScript, predict)
}

func (t *task) executeScript() (*value.Dict, error) {
	folder, err := t.executableFolder()
	if err != nil {
		return nil, err
	}
	defer folder.Discard()
	script, err := folder.Save(filepath.Base(t.Str("_name")), 0o700, t.upload(0))
	if err != nil {
		return nil, err
	}
	// Until every fork that began during the write has gone on to exec, the script is "busy".
	syscall.ForkLock.Lock()
	syscall.ForkLock.Unlock() //nolint:staticcheck // taking the lock is the wait
	line := t.Str("executable") + " " + shellwords.Quote(script) + t.Str("_arguments")
	if dir := t.Str("chdir"); dir != "" {
		line = "cd " + shellwords.Quote(dir) + " && " + line
	}
	ran, err := t.runAsOverLink("/bin/sh", "-c", line)
	if err != nil {
		return nil, err
	}
	return value.DictOf("changed", true, "rc", ran.Code, "stdout", ran.Stdout, "stderr", ran.Stderr), exitError(ran.Code)
}

// runAsOverLink gives a program a terminal if ssh would, which shows in its output and in its choices.
func (t *task) runAsOverLink(argv ...string) (process.Result, error) {
	if !t.Link.Terminal {
		return t.env.Run(t.ctx, argv...)
	}
	env := t.env
	if t.Link.TerminalType != "" { // first, so that the task's own TERM wins
		env.Vars = append([]string{"TERM=" + t.Link.TerminalType}, env.Vars...)
	}
	return terminal.Run(t.ctx, env, argv...)
}

// executableFolder makes a private folder on a file system that is not mounted noexec.
func (t *task) executableFolder() (scratch.Folder, error) {
	for _, parent := range []string{t.env.TempDir(), t.env.Get("HOME"), "/var/tmp", "/dev/shm"} {
		parent, _ = filepath.Abs(cmp.Or(parent, os.TempDir()))
		folder, err := scratch.NewFolder(parent)
		if err != nil {
			continue
		}
		probe, err := folder.Save(".probe", 0o700, files.FromText(""))
		if err == nil && unix.Access(probe, unix.X_OK) == nil {
			return folder, nil
		}
		folder.Discard()
	}
	if t.Str("executable") != "" {
		return scratch.NewFolder(t.env.TempDir())
	}
	return "", errors.New("found no folder where a script can be written and run; set TMPDIR in the task's environment")
}
