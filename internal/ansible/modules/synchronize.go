package modules

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

// rsyncMarker tells the lines that report a change from the rest of rsync's output.
const rsyncMarker = "<<CHANGED>>"

func rsyncArchiveParts() []string {
	return []string{"recursive", "links", "perms", "times", "owner", "group"}
}

// SynchronizeSpec is shared with the action, which puts the host's address into src or dest.
func SynchronizeSpec() module.Spec {
	flag := func(name string, on bool, doc string) module.Option {
		return module.Option{Name: name, Type: module.Bool, Default: on, Doc: doc}
	}
	spec := module.Spec{
		Name: "synchronize", Collection: posixCollection, Summary: "Run rsync between the controller, or a delegate, and the host.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "src", Type: module.Path, Required: true, Doc: "What to copy. With a trailing slash, a folder's contents."},
			{Name: "dest", Type: module.Path, Required: true, Doc: "Where to."},
			{Name: "mode", Default: "push", Choices: []string{"pull", "push"}, Doc: "`push` has `dest` on the host, and `pull` has `src` there."},
			{Name: "dest_port", Type: module.Int, Doc: "The host's SSH port, if not the inventory's."},
			{Name: "private_key", Type: module.Path, Doc: "The SSH key, if not the inventory's."},
			{Name: "rsync_path", Doc: "The command that starts rsync on the host."},
			{Name: "rsync_timeout", Type: module.Int, Default: 0, Doc: "Seconds of silence after which to give up."},
			{Name: "rsync_opts", Type: module.List, Elements: module.Str, Doc: "More options, as shell words."},
			{Name: "link_dest", Type: module.List, Elements: module.Path, Doc: "Folders to hard-link unchanged files from."},
			flag("archive", true, "rsync's `--archive`."), flag("checksum", false, "Compare contents, not sizes and times."),
			flag("compress", true, "Compress in transit."), flag("copy_links", false, "Copy what links lead to."),
			flag("delay_updates", true, "Put the files in place at the end."), flag("delete", false, "Delete what `src` lacks."),
			flag("dirs", false, "Copy folders without their contents."), flag("existing_only", false, "Create no new files."),
			flag("partial", false, "Keep a partly sent file."), flag("set_remote_user", true, "Log in as the inventory's user."),
			flag("ssh_connection_multiplexing", false, "Let ssh share a connection."), flag("use_ssh_args", false, "Pass the inventory's SSH options."),
			flag("verify_host", false, "Check the host's key."),
			{Name: "_ssh_args", Doc: "More options for ssh."},
			{Name: "_local_rsync_path", Type: module.Path, Default: "rsync", Doc: "The rsync to start."},
			{Name: "_local_rsync_password", Secret: true, Doc: "The password for ssh."},
		},
	}
	for _, name := range rsyncArchiveParts() {
		spec.Options = append(spec.Options, module.Option{Name: name, Type: module.Bool, Doc: "rsync's `--" + name + "`; by default as `archive`."})
	}
	return spec
}

func synchronizeModule() *module.Module { return define(SynchronizeSpec(), runSynchronize) }

func runSynchronize(t *task) (*value.Dict, error) {
	apply := func() (*value.Dict, error) { return t.rsync(false) }
	predict := func() (*value.Dict, error) { return t.rsync(true) }
	return change.ApplyOrPredict(t.ctx, change.Program("rsync", t.Str("src"), t.Str("dest")), apply, predict)
}

func (t *task) rsync(dryRun bool) (*value.Dict, error) {
	command, err := t.rsyncCommand(dryRun)
	if err != nil {
		return nil, err
	}
	argv, err := shellwords.Split(command)
	if err != nil {
		return nil, fmt.Errorf("rsync_opts: %w", err)
	}
	env, argv := t.env, t.expandAll(argv)
	if password := t.Str("_local_rsync_password"); password != "" {
		if !tool.Exists(env, "sshpass") {
			return nil, errors.New("to use rsync connection with passwords, you must install the sshpass program")
		}
		env, argv = env.With("SSHPASS="+password), append([]string{"sshpass", "-e"}, argv...)
	}
	done, err := env.Run(t.ctx, argv...)
	if err != nil {
		return nil, err
	} else if done.Code != 0 {
		return nil, withKeys(errors.New(done.Stderr), "rc", done.Code, "cmd", command)
	}
	changed := strings.Contains(done.Stdout, rsyncMarker)
	if len(t.Strings("link_dest")) > 0 {
		changed = !strings.Contains(done.Stdout, rsyncMarker+".")
	}
	report := strings.ReplaceAll(done.Stdout, rsyncMarker, "")
	result := value.DictOf("changed", changed, "msg", report, "rc", 0, "cmd", command, "stdout_lines", strings.FieldsFunc(report, func(r rune) bool { return r == '\n' }))
	if t.Diff {
		result.Set("diff", value.DictOf("prepared", report))
	}
	return result, nil
}

func (t *task) rsyncFlags(dryRun bool) (words []string) {
	add := func(wanted bool, flag string) {
		if wanted {
			words = append(words, flag)
		}
	}
	add(t.Bool("delay_updates"), "--delay-updates -F")
	add(t.Bool("compress"), "--compress")
	add(t.Int("rsync_timeout") != 0, fmt.Sprintf("--timeout=%d", t.Int("rsync_timeout")))
	add(dryRun, "--dry-run")
	add(t.Bool("delete"), "--delete-after")
	add(t.Bool("existing_only"), "--existing")
	add(t.Bool("checksum"), "--checksum")
	add(t.Bool("copy_links"), "--copy-links")
	add(t.Bool("archive"), "--archive")
	for _, part := range rsyncArchiveParts() {
		add(t.Has(part) && t.Bool(part) != t.Bool("archive"), eitherWord(t.Bool(part), "--", "--no-")+part)
	}
	add(t.Bool("dirs"), "--dirs")
	return words
}

func (t *task) rsyncShell() (string, error) {
	ssh, err := t.tool("ssh")
	words := []string{ssh}
	if !t.Bool("ssh_connection_multiplexing") {
		words = append(words, "-S", "none")
	}
	if t.Has("private_key") {
		words = append(words, "-i", t.Str("private_key"))
	}
	if t.Has("dest_port") {
		words = append(words, "-o", fmt.Sprintf("Port=%d", t.Int("dest_port")))
	}
	if !t.Bool("verify_host") {
		words = append(words, "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null")
	}
	return strings.TrimSpace(shellwords.Join(words) + " " + t.Str("_ssh_args")), err
}

func (t *task) rsyncCommand(dryRun bool) (string, error) {
	program, err := tool.Find(t.env, t.Str("_local_rsync_path"))
	if err != nil {
		return "", err
	}
	src, dest, extra := t.Str("src"), t.Str("dest"), t.Strings("rsync_opts")
	words := append([]string{shellwords.Quote(program)}, t.rsyncFlags(dryRun)...)
	fromDaemon, toDaemon := strings.HasPrefix(src, "rsync://"), strings.HasPrefix(dest, "rsync://")
	if fromDaemon && toDaemon {
		return "", withKeys(errors.New("either src or dest must be a localhost"), "rc", 1)
	}
	if !fromDaemon && !toDaemon && strings.Contains(src+dest, ":") && !strings.Contains(strings.Join(extra, " "), "--rsh") {
		shell, err := t.rsyncShell()
		if err != nil {
			return "", err
		}
		words = append(words, "--rsh="+shellwords.Quote(shell))
	}
	if t.Str("rsync_path") != "" {
		words = append(words, "--rsync-path="+shellwords.Quote(t.Str("rsync_path")))
	}
	if words = append(words, extra...); t.Bool("partial") {
		words = append(words, "--partial")
	}
	for i, dir := range t.Strings("link_dest") {
		if i == 0 {
			words = append(words, "-H", "-vv")
		}
		dir, _ = filepath.Abs(t.at(dir))
		if parent, _ := filepath.Abs(t.at(filepath.Dir(dest))); strings.HasPrefix(parent+"/", dir+"/") {
			return "", fmt.Errorf("Hardlinking into a subdirectory of the source would cause recursion. %s and %s", parent, dest)
		}
		words = append(words, "--link-dest="+shellwords.Quote(dir))
	}
	return strings.Join(slices.Concat(words, []string{"--out-format=" + shellwords.Quote(rsyncMarker+"%i %n%L"), shellwords.Join([]string{src, dest})}), " "), nil
}
