package external

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Invocation is one use of a module on one host.
type Invocation struct {
	// Name is the module's, as the task wrote it.
	Name                string
	Args                *value.Dict
	NoLog, InBackground bool
	// HostVar reads a variable of the host that does the work.
	HostVar func(name, fallback string) string
}

// Run runs the module on the task's host.
func (m *Module) Run(ctx context.Context, task action.Task, call Invocation) (*value.Dict, error) {
	interpreter, err := m.interpreter(call)
	if err != nil {
		return nil, err
	}
	input, err := m.encodeArgs(task, call)
	if err != nil {
		return nil, err
	}
	archives := []*archive{m.content}
	switch m.style {
	case newStyle:
		archives = append(archives, m.library)
	case jsonArgsStyle:
		archives[0], input = newArchive(bytes.ReplaceAll(m.content.content, []byte(jsonArgsMarker), []byte(input))), ""
	}
	var digests []string
	var files []wire.File
	for _, a := range archives {
		digests, files = append(digests, a.digest), append(files, a.file())
	}
	request := &wire.Request{Op: modules.ExternalOp, Args: value.DictOf(
		"name", path.Base(m.file), "interpreter", interpreter, "input", input, "contents", digests, "main", m.main,
		"on_disk", m.respawns, "keep", m.style != jsonArgsStyle, "newest_python", m.runtime.newestPython(),
		"tmp", call.HostVar("ansible_remote_tmp", cmp.Or(m.runtime.config.String("REMOTE_TMP"), "~/.ansible/tmp")),
	)}
	if call.InBackground || m.style == jsonArgsStyle {
		request.Files = files
	}
	result, err := task.Call(ctx, request)
	if err == nil && request.Files == nil && result.Get(modules.NeedsContents) == true {
		request.Files = files
		result, err = task.Call(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	return m.interpret(result)
}

// newestPython is the minor version that interpreter discovery tries first.
func (r *Runtime) newestPython() int {
	if _, minor, _ := r.config.AnsibleVersion(); minor < 20 {
		return 13
	}
	return 14
}

// interpreter returns the command that runs the module. A first word of "auto" asks the host to find a Python.
func (m *Module) interpreter(call Invocation) ([]string, error) {
	if m.style == binaryStyle {
		return []string{}, nil
	}
	language, fallback := path.Base(m.shebang[0]), m.shebang[0]
	if language == "python" {
		fallback = m.runtime.config.String("INTERPRETER_PYTHON")
	}
	chosen := strings.TrimSpace(call.HostVar("ansible_"+language+"_interpreter", fallback))
	if language == "python" && slices.Contains([]string{"", "auto_silent", "auto_legacy", "auto_legacy_silent"}, chosen) {
		chosen = "auto"
	}
	words, err := shellwords.Split(cmp.Or(chosen, fallback))
	return append(words, m.shebang[1:]...), err
}

func (m *Module) encodeArgs(task action.Task, call Invocation) (string, error) {
	settings, args := m.runtime.config, call.Args.Copy()
	args.Update(value.DictOf(
		"_ansible_check_mode", task.Check(), "_ansible_no_log", call.NoLog, "_ansible_debug", false, "_ansible_diff", task.Diff(),
		"_ansible_verbosity", task.Verbosity(), "_ansible_version", m.runtime.ansibleVersion(), "_ansible_module_name", call.Name,
		"_ansible_syslog_facility", call.HostVar("ansible_syslog_facility", "LOG_USER"),
		"_ansible_selinux_special_fs", strings.Fields("fuse nfs vboxsf ramfs 9p vfat"), "_ansible_socket", nil,
		"_ansible_shell_executable", call.HostVar("ansible_shell_executable", settings.String("DEFAULT_EXECUTABLE")),
		"_ansible_keep_remote_files", false, "_ansible_tmpdir", nil,
		"_ansible_remote_tmp", call.HostVar("ansible_remote_tmp", cmp.Or(settings.String("REMOTE_TMP"), "~/.ansible/tmp")),
	))
	switch m.style {
	case oldStyle:
		var line strings.Builder
		for name, v := range args.All() {
			line.WriteString(value.Str(name) + "=" + shellwords.Quote(value.Str(v)) + " ")
		}
		return line.String(), nil
	case newStyle:
		args = value.DictOf("ANSIBLE_MODULE_ARGS", args)
	}
	return pyjson.Encode(args, pyjson.Options{Default: func(v value.Value) (value.Value, error) {
		switch v := v.(type) {
		case value.Time:
			return v.ISO("T"), nil
		case value.Bytes:
			return string(v), nil
		}
		return pyjson.AsText(v)
	}})
}

// interpret turns the agent's account of a crash into an error, which points at the task.
func (m *Module) interpret(result *value.Dict) (*value.Dict, error) {
	crashed := result.Has("module_stdout") && result.Get("failed") == true
	if !crashed {
		return result, nil
	}
	return result, python.WithRaiseSite(errors.New(result.GetString("msg")), result.GetString("module_stderr"), "ansible_collections")
}
