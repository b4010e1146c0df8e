package minion

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

func commandStates() map[string]*State {
	const shared = "cwd runas group shell env prepend_path stateful output_loglevel hide_output timeout ignore_timeout umask stdin stdin_raw_newlines " +
		"clean_env rstrip reset_system_locale ignore_retcode redirect_stderr success_retcodes success_stdout success_stderr"
	const script = shared + " source template context defaults args"
	const refused = "root use_vt password output_encoding encoded_cmd raise_err log_callback retcode python_shell=True"
	wait := func(*task) error { return nil }
	state := func(takes, refuses string, apply, react func(*task) error) *State {
		return &State{Takes: takes, Refuses: refused + refuses, Lenient: true, Traits: Unknowable, apply: apply, react: react}
	}
	return map[string]*State{
		"cmd.run":         state(shared+" bg", " template", runCommand, runCommand),
		"cmd.wait":        state(shared+" bg", " template", wait, runCommand),
		"cmd.watch":       state(shared+" bg", " template", wait, runCommand),
		"cmd.script":      state(script, " bg", runScript, runScript),
		"cmd.wait_script": state(script, " bg", wait, runScript),
	}
}

func runCommand(t *task) error {
	return t.execute(`"`, func(c command) (ran, error) { return c.run() })
}

func runScript(t *task) error {
	return t.execute("'", func(c command) (ran, error) {
		line := value.Str(c.line)
		_, words, _ := strings.Cut(line, " ")
		return c.runScript(t.textOr("source", line), cmp.Or(t.text("args"), words))
	})
}

func (t *task) execute(quote string, run func(command) (ran, error)) error {
	stateful, testCommand := t.args.Get("stateful") == true, ""
	if options, ok := value.AsSlice(t.args.Get("stateful")); ok && len(options) > 0 {
		first, _ := options[0].(*value.Dict)
		stateful, testCommand = true, first.GetString("test_name")
	}
	predict := func() error {
		switch {
		case testCommand != "": // its author vouches that it changes nothing
			return t.executeLine(testCommand, quote, stateful, run)
		case stateful:
			return t.pending("")
		}
		return t.pending("Command %s would have been executed", quote+t.name+quote)
	}
	return t.change(change.Command(t.name), predict, func() error { return t.executeLine(t.name, quote, stateful, run) })
}

func (t *task) executeLine(line, quote string, stateful bool, run func(command) (ran, error)) error {
	if dir := t.text("cwd"); dir != "" && !files.IsDir(dir) {
		return fmt.Errorf(`Desired working directory "%s" is not available`, dir)
	}
	r, err := run(command{t.host, t.arguments, line, true, t.flag("redirect_stderr")})
	if err != nil {
		return err
	}
	if r.timedOut && t.flag("ignore_timeout") {
		r.Code = 0
	}
	t.result, t.comment, t.changes = r.Code == 0, "Command "+quote+line+quote+" run", r.dict()
	if stateful {
		err = t.takeReport(r)
	}
	if t.test && r.Code == 0 && t.changes.Len() > 0 {
		t.result = nil
	}
	return err
}

// takeReport lets a stateful command say what it changed: in JSON, or in a last line of NAME=VALUE words.
func (t *task) takeReport(r ran) error {
	t.comment, t.changes = "", &value.Dict{}
	if r.Stdout == "" {
		t.comment = r.Stderr
		return nil
	}
	report, shown := &value.Dict{}, ""
	if decoded, err := pyjson.Decode(r.Stdout); err == nil {
		if report, _ = decoded.(*value.Dict); report == nil {
			return errors.New("script JSON output must be a JSON object (e.g., {})!")
		}
	} else {
		last := strings.LastIndexByte(r.Stdout, '\n')
		words, err := shellwords.Split(r.Stdout[last+1:])
		if err != nil || slices.ContainsFunc(words, func(word string) bool { return strings.Count(word, "=") != 1 }) {
			t.changes = r.dict()
			return errors.New("Failed parsing script output! Stdout must be JSON or a line of name=value pairs.")
		}
		for _, word := range words {
			name, text, _ := strings.Cut(word, "=")
			report.Set(name, text)
		}
		if shown = r.Stdout[:len(r.Stdout)-1]; last >= 0 { // with no earlier line, Salt drops the last character
			shown = r.Stdout[:last]
		}
	}
	if comment, ok := report.Delete("comment"); ok {
		t.comment = value.Str(comment)
	}
	switch answer := (arguments{report}).textOr("changed", "no"); strings.ToLower(answer) {
	case "true", "yes", "1":
		for key, v := range r.dict().All() {
			if !report.Has(value.Str(key)) {
				report.Set(key, v)
			}
		}
		report.Set("stdout", shown)
		t.changes = report
	case "false", "no", "0":
	default:
		return fmt.Errorf("Failed parsing boolean value: %s", answer)
	}
	return nil
}
