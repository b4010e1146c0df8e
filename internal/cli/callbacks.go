package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/callback"
	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/external"
	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/output"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/value"
)

// callbacks are those that a command asks for.
type callbacks struct {
	purpose output.Purpose
	stdout  string
	enabled []string
	// loadsOwn is set if the project's plugins may enable themselves. isPlain rules out the live view.
	loadsOwn, isPlain bool
}

// withCallbacks calls work with the run's output. Its context ends if a callback plugin ends the run.
func (a *app) withCallbacks(ctx context.Context, p *project.Project, wanted callbacks, work func(context.Context, event.Sink) error) error {
	if err := heedDisplayVariable(p); err != nil {
		return err
	}
	choice, err := callback.Choose(p, wanted.stdout, wanted.enabled, wanted.loadsOwn)
	if err != nil {
		return err
	}
	for _, reason := range choice.Skipped {
		a.Warn(reason)
	}
	var events event.Sink
	// Plugins print by themselves, which would tear the live view.
	if wanted.isPlain || choice.Plugins != nil {
		events, err = output.New(a.Console, p.Config, choice.Stdout, choice.Others)
	} else {
		events, err = a.ansibleOutput(p.Config, wanted.purpose, choice.Stdout, choice.Others)
	}
	if err != nil {
		return err
	}
	if choice.Plugins == nil {
		return work(ctx, events)
	}
	stoppable, stop := context.WithCancel(ctx)
	defer stop()
	sink, err := callback.Start(ctx, p, choice.Plugins, stop)
	if err != nil {
		return callbackOutcome(err)
	}
	err = work(stoppable, output.Join(events, sink))
	if fault := sink.Close(); fault != nil {
		return callbackOutcome(fault)
	}
	return err
}

func heedDisplayVariable(p *project.Project) error {
	const name = "ansible_display_skipped_hosts"
	if !p.Vars.Extra.Has(name) || !p.Config.Follows().Has(rules.SkippedHostsVariable) {
		return nil
	}
	scope := p.Engine.Scope(templar.Overlay(templar.Overlay(nil, value.DictOf("omit", p.Engine.Omit)), p.Vars.Extra))
	shows, _, err := scope.Var(name)
	if err != nil || keyword.IsOmit(scope, shows) {
		return err
	}
	return p.Config.Override("DISPLAY_SKIPPED_HOSTS", value.Str(shows))
}

func callbackOutcome(fault error) error {
	exited, hasExited := errors.AsType[*external.ExitError](fault)
	switch {
	case !hasExited:
		return fault
	case exited.Code == 0:
		return exit{code: 0}
	}
	return exit{exited.Code, fault}
}

// commandLine returns the options as Ansible's own commands hold them, for plugins.
func (a *app) commandLine(settings *config.Config, f *projectFlags) *value.Dict {
	tuple := func(items []string) value.Tuple { return value.StringList(items).Items }
	sources, tags := f.sources, splitTags(settings.List("TAGS_RUN"), f.onlyTags)
	if len(sources) == 0 {
		sources = settings.List("DEFAULT_HOST_LIST")
	}
	if len(tags) == 0 {
		tags = []string{"all"}
	}
	options := value.DictOf(
		"args", tuple(a.arguments), "inventory", tuple(sources), "extra_vars", tuple(f.extraVars), "subset", nil,
		"tags", tuple(tags), "skip_tags", tuple(splitTags(settings.List("TAGS_SKIP"), f.skipTags)), "check", f.check,
		"flush_cache", f.flushCache, "vault_ids", tuple(f.ids), "vault_password_files", tuple(f.files), "start_at_task", nil,
		"listhosts", false, "listtasks", false, "listtags", false, "syntax", false, "step", false,
	)
	if f.limit != "" {
		options.Set("subset", f.limit)
	}
	const bySetting = "verbosity:DEFAULT_VERBOSITY diff:DIFF_ALWAYS forks:DEFAULT_FORKS timeout:DEFAULT_TIMEOUT connection:DEFAULT_TRANSPORT " +
		"remote_user:DEFAULT_REMOTE_USER private_key_file:DEFAULT_PRIVATE_KEY_FILE ssh_common_args:SSH_COMMON_ARGS ssh_extra_args:SSH_EXTRA_ARGS " +
		"ask_pass:DEFAULT_ASK_PASS become:DEFAULT_BECOME become_method:DEFAULT_BECOME_METHOD become_user:DEFAULT_BECOME_USER " +
		"become_ask_pass:DEFAULT_BECOME_ASK_PASS ask_vault_pass:DEFAULT_ASK_VAULT_PASS force_handlers:DEFAULT_FORCE_HANDLERS " +
		"module_name:DEFAULT_MODULE_NAME module_args:DEFAULT_MODULE_ARGS"
	for pair := range strings.FieldsSeq(bySetting) {
		option, setting, _ := strings.Cut(pair, ":")
		options.Set(option, settings.Value(setting))
	}
	// Ansible leaves these unset unless the user gives them, and plugins pass on those that are set.
	for option, setting := range map[string]string{"timeout": "DEFAULT_TIMEOUT", "become_user": "DEFAULT_BECOME_USER"} {
		if !settings.IsSet(setting) {
			options.Set(option, nil)
		}
	}
	return options
}
