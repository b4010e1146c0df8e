package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/scratch"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

// ran is what a command did.
type ran struct {
	process.Result
	pid                int
	timedOut, detached bool
}

func (r ran) dict() *value.Dict {
	return value.DictOf("pid", r.pid, "retcode", pick[value.Value](r.detached, nil, r.Code), "stdout", r.Stdout, "stderr", r.Stderr)
}

// command is a program to run, with the arguments that all of cmd.* share.
type command struct {
	host
	arguments
	line                value.Value
	throughShell, merge bool
}

// userShell is the "shell" grain.
func (h host) userShell() string { return cmp.Or(h.env.Get("SHELL"), "/bin/sh") }

func (c command) argv() ([]string, error) {
	words, isList := value.AsSlice(c.line)
	switch {
	case c.throughShell && isList:
		return []string{c.textOr("shell", c.userShell()), "-c", strings.Join(textsOf(words), " ")}, nil
	case c.throughShell:
		return []string{c.textOr("shell", c.userShell()), "-c", value.Str(c.line)}, nil
	case isList:
		return textsOf(words), nil
	}
	return shellwords.Split(value.Str(c.line))
}

// identity returns the login environment and the credentials of the user to run as.
func (c command) identity() (vars []string, home string, _ *syscall.Credential, _ error) {
	var credential *syscall.Credential
	vars, home = c.env.All(), c.env.ExpandHome("~")
	if name := c.text("runas"); name != "" {
		user, ok := c.disk.Accounts.UserByName(name)
		if !ok {
			return nil, "", nil, fmt.Errorf("User '%s' is not available", name)
		}
		if home = user.Home; user.UID != os.Geteuid() || user.UID == 0 {
			const marker = "\x00start\x00" // the profile may print too
			login, err := tool.Read(c.ctx, c.env, "su", "-s", c.textOr("shell", c.userShell()), "-c",
				`printf '\0start\0'; env -0`, "-", "--", name)
			if err != nil {
				return nil, "", nil, fmt.Errorf("Environment could not be retrieved for user '%s': %w", name, err)
			}
			_, listed, _ := strings.Cut(login.Stdout, marker)
			vars = append(strings.FieldsFunc(listed, func(r rune) bool { return r == 0 }), "USER="+name, "HOME="+home)
			groups, err := tool.Read(c.ctx, c.env, "id", "-G", "--", name)
			if err != nil {
				return nil, "", nil, err
			}
			credential = &syscall.Credential{Uid: uint32(user.UID), Gid: uint32(user.GID)}
			for id := range strings.FieldsSeq(groups.Stdout) {
				credential.Groups = append(credential.Groups, uint32(facts.Number(id)))
			}
		}
	}
	if name := c.text("group"); name != "" {
		group, ok := c.disk.Accounts.GroupByName(name)
		if !ok {
			return nil, "", nil, fmt.Errorf("Group '%s' is not available", name)
		}
		credential = cmp.Or(credential, &syscall.Credential{Uid: uint32(os.Geteuid()), NoSetGroups: true})
		credential.Gid = uint32(group.GID)
	}
	return vars, home, credential, nil
}

func (c command) variables(inherited []string) (vars []string, _ error) {
	if !c.flag("clean_env") {
		vars = inherited
	}
	if c.unlessOff("reset_system_locale") {
		for part := range strings.FieldsSeq("CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION") {
			vars = append(vars, "LC_"+part+"=C")
		}
		vars = append(vars, "LANGUAGE=C")
	}
	for _, item := range c.list("env") {
		pairs, ok := item.(*value.Dict)
		if !ok {
			return nil, errors.New("Invalidly-formatted 'env' parameter. See documentation.")
		}
		for _, name := range pairs.Keys() {
			vars = append(vars, value.Str(name)+"="+arguments{pairs}.text(value.Str(name)))
		}
	}
	if first := c.text("prepend_path"); first != "" {
		vars = append(vars, "PATH="+first+":"+process.Environment{Vars: vars}.Get("PATH"))
	}
	return vars, nil
}

func (c command) run() (r ran, err error) {
	argv, err := c.argv()
	if err != nil {
		return r, err
	}
	inherited, home, credential, err := c.identity()
	if err != nil {
		return r, err
	}
	vars, err := c.variables(inherited)
	if err != nil {
		return r, err
	}
	if !files.IsDir(home) {
		home = "/"
	}
	env := process.Environment{Vars: vars, Dir: cmp.Or(c.text("cwd"), home)}
	if !filepath.IsAbs(env.Dir) || !files.IsDir(env.Dir) {
		return r, fmt.Errorf("Specified cwd '%s' either not absolute or does not exist", env.Dir)
	}
	if c.has("umask") {
		mask, err := strconv.ParseUint(c.text("umask"), 8, 9)
		if err != nil {
			return r, fmt.Errorf("Invalid umask: '%s'", c.text("umask"))
		}
		argv = process.WithUmask(new(uint32(mask)), argv)
	}
	ctx := c.ctx
	if c.flag("timeout") {
		seconds, ok := value.AsFloat(c.args.Get("timeout"))
		if !ok {
			return r, fmt.Errorf("Error: timeout %s must be a number", c.text("timeout"))
		}
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second)))
		defer cancel()
	}
	input := c.text("stdin")
	if !c.flag("stdin_raw_newlines") {
		input = strings.ReplaceAll(input, `\n`, "\n")
	}
	var started *exec.Cmd
	adjust := func(cmd *exec.Cmd) {
		started, cmd.Env, cmd.SysProcAttr.Credential = cmd, append([]string{}, vars...), credential
		if c.merge {
			cmd.Stderr = cmd.Stdout
		}
	}
	if c.flag("bg") {
		if _, err = env.Start(ctx, argv, adjust); err != nil {
			return r, err
		}
		go func() { _ = started.Wait() }()
		return ran{pid: started.Process.Pid, detached: true}, nil
	}
	r.Result, err = env.RunAdjusted(ctx, input, adjust, argv...)
	if started == nil || started.Process == nil {
		return r, fmt.Errorf("Unable to run command '%s', reason: %w", value.Str(c.line), err)
	}
	if r.pid = started.Process.Pid; errors.Is(err, context.DeadlineExceeded) && c.ctx.Err() == nil {
		r.Result, r.timedOut = process.Result{Code: 1, Stdout: fmt.Sprintf("%s : Timed out after %s seconds", value.Str(c.line), c.text("timeout"))}, true
		return r, nil
	}
	return c.judge(r), err
}

// judge applies the arguments that say what counts as success, and what is shown.
func (c command) judge(r ran) ran {
	if c.unlessOff("rstrip") {
		r.Stdout, r.Stderr = strings.TrimRightFunc(r.Stdout, value.IsSpace), strings.TrimRightFunc(r.Stderr, value.IsSpace)
	}
	says := func(output, arg string) bool {
		return slices.ContainsFunc(c.texts(arg), func(sign string) bool { return strings.Contains(output, sign) })
	}
	if slices.Contains(c.commaList("success_retcodes"), strconv.Itoa(r.Code)) || says(r.Stdout, "success_stdout") || says(r.Stderr, "success_stderr") {
		r.Code = 0
	}
	if c.flag("hide_output") {
		r.Stdout, r.Stderr = "", ""
	}
	return r
}

const commandOptions = "cwd? stdin? runas? * group? shell? python_shell? env? clean_env? rstrip? umask? output_loglevel? hide_output? timeout? " +
	"reset_system_locale? ignore_retcode? saltenv? prepend_path? success_retcodes? success_stdout? success_stderr? stdin_raw_newlines? redirect_stderr? bg?"

func commandFunctions() map[string]function {
	running := func(shell, merge bool, pick func(ran) value.Value) function {
		return with("cmd "+commandOptions, func(c *call) (value.Value, error) {
			if len(c.list("*")) > 0 {
				return nil, fmt.Errorf("%s takes only cmd, cwd, stdin and runas by position; name the other arguments", c.function)
			}
			r, err := command{c.host, c.arguments, c.args.Get("cmd"), c.usesShell(shell), merge || c.flag("redirect_stderr")}.run()
			if !c.flag("ignore_retcode") {
				c.code = r.Code
			}
			return pick(r), err
		})
	}
	stdout := func(r ran) value.Value { return r.Stdout }
	which := func(c *call, names ...string) value.Value {
		for _, name := range names {
			if path, ok := c.env.FindTool(name); ok {
				return path
			}
		}
		return nil
	}
	return map[string]function{
		"cmd.run":        running(false, true, stdout),
		"cmd.shell":      running(true, true, stdout),
		"cmd.run_stdout": running(false, false, stdout),
		"cmd.run_stderr": running(false, false, func(r ran) value.Value { return r.Stderr }),
		"cmd.retcode":    running(false, true, func(r ran) value.Value { return int64(r.Code) }),
		"cmd.run_all":    running(false, false, func(r ran) value.Value { return r.dict() }),
		"cmd.which":      with("cmd", func(c *call) (value.Value, error) { return which(c, c.text("cmd")), nil }),
		"cmd.which_bin":  with("cmds", func(c *call) (value.Value, error) { return which(c, c.texts("cmds")...), nil }),
		"cmd.has_exec":   with("cmd", func(c *call) (value.Value, error) { return which(c, c.text("cmd")) != nil, nil }),
		"cmd.script":     with("source args? template? context? defaults? "+commandOptions, callScript),
		"test.ping":      with("", func(*call) (value.Value, error) { return true, nil }),
	}
}

// usesShell reports whether a shell reads the command. In a template or a state, only cmd.shell and
// python_shell=True ask for one, so that pillar text in a command stays text.
func (c *call) usesShell(byDefault bool) bool {
	if byDefault {
		return c.unlessOff("python_shell")
	}
	if c.has("python_shell") {
		return c.flag("python_shell")
	}
	return c.published
}

func callScript(c *call) (value.Value, error) {
	script := command{host: c.host, arguments: c.arguments, throughShell: c.usesShell(false)}
	r, err := script.runScript(c.text("source"), c.text("args"))
	c.code = r.Code
	return r.dict(), err
}

// runScript runs a private copy of the source.
func (c command) runScript(source, words string) (r ran, err error) {
	content, discard, err := c.fetch(source, "", true)
	if err != nil {
		return r, err
	}
	defer discard()
	folder, err := scratch.NewFolder(c.env.TempDir())
	if err != nil {
		return r, err
	}
	defer folder.Discard()
	path, err := folder.Save("script"+filepath.Ext(source), 0o700, content.Copy)
	if err != nil {
		return r, err
	}
	if c.flag("runas") {
		uid, err := c.disk.UserID(c.text("runas"))
		if err != nil {
			return r, err
		}
		if err := folder.GiveTo(uid, path); err != nil {
			return r, err
		}
	}
	c.line = strings.TrimSpace(shellwords.Quote(path) + " " + words)
	return c.run()
}
