package run

import (
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// This file fits the native modules to the release whose rules are followed, so that the agent need not know it.

func (r *Runner) follows(change rules.Change) bool { return r.Engine.Release.Has(change) }

// Follows is follows for an action.
func (c *call) Follows(change rules.Change) bool { return c.x.follows(change) }

// takesNullAsText reports whether null stands for the empty string in that option.
func (a *attempt) takesNullAsText(name string) bool {
	option := a.module.Option(name)
	if option == nil || !a.x.follows(rules.NullIsEmptyText) {
		return false
	}
	isText := option.Type == "" || option.Type == module.Str || option.Type == module.Path
	return isText && (option.Required || option.Default != nil)
}

// checkOptionExists refuses an option that only a later release has.
func (a *attempt) checkOptionExists(name string) error {
	option := a.module.Option(name)
	if option == nil || a.x.follows(option.Since) {
		return nil
	}
	return diag.Errorf(a.x.task.ArgPos(name), "Unsupported parameters for (%s) module: %s.", a.module.Name, name).
		WithHint("it needs the rules of ansible-core %s; choose them with --compat %[1]s", rules.Release(option.Since))
}

// keepsInvocation reports whether the task's registered result shows its arguments.
func (x *execution) keepsInvocation() bool {
	if x.follows(rules.LeanLoopResults) {
		return x.Config.Bool("INJECT_INVOCATION")
	}
	return x.task.Loop != nil && x.registerName() != ""
}

// fitRequest adds the internal options that tell a module how the release behaves.
func (c *call) fitRequest(request *wire.Request, way *connection) {
	switch request.Op {
	case "lineinfile", "replace":
		if c.x.follows(rules.LinesAsText) {
			request.Args.Set(modules.AsText, true)
		}
	case "copy":
		if request.Args.Has("_folders") && c.x.follows(rules.FilledFoldersStay) {
			request.Args.Set(modules.SparesFilled, true)
		}
	case "deb822_repository":
		if c.x.follows(rules.SourcesKeepTheirNames) {
			request.Args.Set(modules.KeepsName, true)
		}
	case "stat", "find":
		if c.x.follows(rules.DiskUsage) {
			request.Args.Set(modules.DiskUsage, true)
		}
	case "command", "shell":
		setting := value.Str(c.x.Config.Value("PYTHON_MODULE_RLIMIT_NOFILE"))
		if limit := (reach.Vars{Host: way.scope, Reader: c.keywords}).First(setting, "ansible_python_module_rlimit_nofile"); limit != "0" {
			request.Args.Set(modules.OpenFiles, limit)
		}
	case "setup":
		vars := reach.Vars{Host: way.scope, Reader: c.keywords}
		interpreter := vars.First(c.x.Config.String("INTERPRETER_PYTHON"), "ansible_python_interpreter")
		if strings.HasPrefix(interpreter, "auto") && c.module.Name != "package" && c.module.Name != "service" {
			request.Args.Set(modules.DiscoverPython, c.x.Engine.Release.NewestPython())
		}
	}
}

// fitResult takes out of a native module's result what the release does not return.
func (a *attempt) fitResult() {
	if a.module.File != "" {
		return
	}
	switch x := a.x; a.module.Name {
	case "file":
		if !a.diff && x.follows(rules.FileDiffOnRequest) {
			a.data.Delete("diff")
		}
	case "command":
		if a.data.Get("failed") == true && !a.data.Has("cmd") && x.follows(rules.FailuresAreExceptions) {
			a.data.Delete("rc") // the command line could not be split, so nothing has run
		}
	case "known_hosts":
		if strings.HasPrefix(a.data.GetString("msg"), "Host parameter does not match") && x.follows(rules.KnownHostsCode) {
			a.data.Set("rc", 1) // that of the ssh-keygen which has not found it
		}
	case "setup", "gather_facts":
		if facts := a.data.GetDict("ansible_facts"); facts != nil && !x.follows(rules.ProcessorFlags) {
			facts.Delete("ansible_flags")
		}
	}
}

// fitJobState gives the state of a background job as booleans, which the modern conditions need.
func (a *attempt) fitJobState() {
	if !a.data.Has("ansible_job_id") || !a.x.follows(rules.BooleanJobStates) {
		return
	}
	for _, key := range []string{"started", "finished", "failed"} {
		if state, isGiven := a.data.Find(key); isGiven {
			a.data.Set(key, value.Truthy(state))
		}
	}
}

// noTraceback is what Ansible puts in "exception" unless tracebacks are turned on.
const noTraceback = "(traceback unavailable)"

// markException notes in a failed result that it is one.
func (a *attempt) markException() {
	if a.data.Get("failed") == true && !a.data.Has("exception") && a.x.follows(rules.FailuresAreExceptions) {
		a.data.Set("exception", noTraceback)
	}
}

// suppressException moves the exception aside, when a keyword such as failed_when has had the last word.
func (a *attempt) suppressException(keyword string) {
	if exception, isThere := a.data.Find("exception"); isThere && a.x.follows(rules.FailuresAreExceptions) {
		a.data.Delete("exception")
		a.data.Set(keyword+"_suppressed_exception", exception)
	}
}
