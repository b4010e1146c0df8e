package master

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/salt/output"
	"github.com/slipway-project/slipway/internal/value"
)

// The programs that a master stands in for.
const (
	Salt     = "salt"
	SaltSSH  = "salt-ssh"
	SaltCall = "salt-call"
	SaltRun  = "salt-run"
)

// Flags are the options of one of those programs that touch nothing on the controller.
type Flags struct {
	set *pflag.FlagSet
	// kinds are the types of target that were asked for.
	kinds                                        []string
	delimiter, batch, separator, logLevel        string
	outputter, stateOutput, stateVerbose         string
	verbatim                                     []string
	subset, indent                               int
	timeout, batchWait                           float64
	static, summary, preview, failHard, rawShell bool
	verbose, showJID, hideTimeout, doc, version  bool
	noColor, forceColor, passCode, showGrains    bool
	// Local is salt-call's --local.
	Local bool
}

// NewFlags adds a program's options to set, which may hold the caller's own already.
func NewFlags(program string, set *pflag.FlagSet) *Flags {
	f := &Flags{set: set}
	set.StringVar(&f.outputter, "out", "", "nested, highstate, json, yaml, txt, raw, pprint, quiet or newline_values_only")
	set.IntVar(&f.indent, "out-indent", 4, "indent JSON and YAML by so many spaces; -1 gives one line")
	set.StringVar(&f.stateOutput, "state-output", "", "full, terse, mixed or changes, with or without _id")
	set.StringVar(&f.stateVerbose, "state-verbose", "", "False leaves out the states that had nothing to do")
	set.BoolVar(&f.noColor, "no-color", false, "use no colours")
	set.BoolVar(&f.forceColor, "force-color", false, "use colours even in a pipe")
	set.StringVarP(&f.logLevel, "log-level", "l", "warning", "error, critical and quiet hide warnings")
	set.Float64VarP(&f.timeout, "timeout", "t", 0, "give up on a host that has not answered ten seconds after so many")
	set.StringSliceVar(&f.verbatim, "no-parse", nil, "keywords whose values are text rather than YAML")
	set.Bool("hard-crash", false, "has no effect: it only changes how Salt reports its own exceptions")
	set.BoolVar(&f.version, "version", false, "show the version of Salt that is followed")
	if program == SaltRun {
		return f // an orchestration's targets and batches are in its states
	}
	if program == SaltCall {
		set.BoolVar(&f.Local, "local", false, "use the minion's own configuration")
		set.BoolVar(&f.passCode, "retcode-passthrough", false, "exit with the function's own code")
		set.BoolVarP(&f.showGrains, "grains", "g", false, "show the grains")
		return f
	}
	for _, kind := range targetKinds() {
		name := kind.flag
		if set.Lookup(name) != nil {
			name += "-target"
		}
		set.BoolFuncP(name, string(kind.letter), "TARGET is "+kind.usage, func(string) error {
			f.kinds = append(f.kinds, kind.name)
			return nil
		})
	}
	set.StringVar(&f.delimiter, "delimiter", ":", "what parts the keys of a grain or pillar target")
	set.BoolVarP(&f.static, "static", "s", false, "show all hosts together, once they have returned")
	set.BoolVarP(&f.verbose, "verbose", "v", false, "show the job's ID, and say more in the summary")
	if program == SaltSSH {
		set.BoolVarP(&f.rawShell, "raw", "r", false, "run the arguments in the login shell, with no agent")
		return f
	}
	set.StringVarP(&f.batch, "batch-size", "b", "", "work on so many hosts at a time, or such a percentage")
	set.Float64Var(&f.batchWait, "batch-wait", 0, "seconds before a finished host's place in the batch is filled")
	set.IntVar(&f.subset, "subset", 0, "use only so many of the hosts, chosen at random")
	set.BoolVar(&f.failHard, "failhard", false, "start no more of a batch's hosts after one has failed")
	set.BoolVar(&f.summary, "summary", false, "count the hosts that returned and failed")
	set.BoolVar(&f.preview, "preview-target", false, "list the hosts, and run nothing")
	set.BoolVar(&f.showJID, "show-jid", false, "show the job's ID")
	set.Bool("show-timeout", true, "name the hosts that do not return")
	set.BoolVar(&f.hideTimeout, "hide-timeout", false, "say nothing of the hosts that do not return")
	set.BoolVarP(&f.doc, "doc", "d", false, "list the functions, as sys.doc does")
	set.StringVar(&f.separator, "args-separator", ",", "what parts the arguments of several functions")
	return f
}

// Abbreviate lets a flag be given by one of Salt's other names for it, or by a unique start of its
// name. Call it once every flag is defined.
func (f *Flags) Abbreviate() {
	var names []string
	f.set.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	aliases := map[string]string{
		"output": "out", "output-indent": "out-indent", "state_output": "state-output", "state_verbose": "state-verbose",
		"no-colour": "no-color", "force-colour": "force-color", "batch": "batch-size", "raw-shell": "raw", "documentation": "doc",
	}
	f.set.SetNormalizeFunc(func(_ *pflag.FlagSet, given string) pflag.NormalizedName {
		if name, isAlias := aliases[given]; isAlias {
			given = name
		}
		matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, given) })
		if len(matches) == 1 && given != "roster" { // which is an option of its own
			given = matches[0]
		}
		return pflag.NormalizedName(given)
	})
}

// FlagError words the error of parsing flags. It names an option that Slipway does not have.
func FlagError(err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown {
		return err
	}
	name := "--" + unknown.GetSpecifiedName()
	if unknown.GetSpecifiedShortnames() != "" {
		name = name[1:]
	}
	return fmt.Errorf("the option %s is not supported", name)
}

// style lays the flags over the configured style.
func (f *Flags) style(style output.Style, color bool) (output.Style, error) {
	style.Color = f.forceColor || (color && !f.noColor)
	if f.outputter != "" {
		style.Outputter = f.outputter
	}
	if f.stateOutput != "" {
		style.StateOutput = f.stateOutput
	}
	if f.set.Changed("out-indent") {
		style.Indent = &f.indent
	}
	if f.stateVerbose != "" {
		shown, isBool := parseValue(f.stateVerbose).(bool)
		if !isBool {
			return style, fmt.Errorf("--state-verbose must be True or False, not %s", value.Repr(f.stateVerbose))
		}
		style.HideClean = !shown
	}
	return style, style.Check()
}

// batchSize is how many of so many hosts may work at once.
func (f *Flags) batchSize(hosts int) (int, error) {
	if size, err := strconv.Atoi(f.batch); err == nil && size > 0 {
		return size, nil
	}
	if percent, err := strconv.ParseFloat(strings.Trim(f.batch, "%"), 64); err == nil && percent > 0 && strings.Contains(f.batch, "%") {
		return max(1, int(min(percent, 100)/100*float64(hosts))), nil
	}
	return 0, fmt.Errorf("Invalid batch data sent: %s\nData must be in the form of %%10, 10%% or 3", f.batch)
}

func (f *Flags) check() error {
	switch {
	case len(slices.Compact(f.kinds)) > 1:
		return errors.New("only one type of target can be chosen; combine them with -C")
	case f.subset < 0 || f.timeout < 0 || f.batchWait < 0:
		return errors.New("--subset, --timeout and --batch-wait cannot be negative")
	case f.subset > 0 && (f.batch != "" || f.static):
		return errors.New("--subset cannot be used with --batch-size or --static, where Salt would run on every host")
	case f.set.Changed("args-separator") && f.separator == "":
		return errors.New("--args-separator cannot be empty")
	case !slices.Contains(strings.Fields("all garbage trace debug profile info warning error critical quiet"), f.logLevel):
		return fmt.Errorf("option --log-level: invalid choice: '%s'", f.logLevel)
	case f.set.Changed("batch-size"):
		_, err := f.batchSize(1)
		return err
	}
	return nil
}
