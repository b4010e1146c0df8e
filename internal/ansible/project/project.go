// Package project assembles an operator's settings, secrets, inventory and variables into one whole.
package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/amazon"
	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/external"
	"github.com/slipway-project/slipway/internal/ansible/keyvalue"
	"github.com/slipway-project/slipway/internal/ansible/lookup"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/origin"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// PlanHooks hear of each file and each environment variable that a plan reads. File may refuse one.
type PlanHooks struct {
	File     func(path string) error
	Variable func(name string)
}

// Options are what a command line gives.
type Options struct {
	Config  *config.Config
	Keyring *vault.Keyring
	// Sources replace the configured inventory.
	Sources, ExtraVars []string
	Limit              string
	// OnlyTags defaults to "all".
	OnlyTags, SkipTags []string
	CheckMode          bool
	// PluginDirs are the folders of the playbooks, whose plugins the inventory and the fact cache may need.
	PluginDirs []string
	// CommandLine is what plugins know as context.CLIARGS.
	CommandLine *value.Dict
	// FlushCache keeps inventory plugins from answering from their caches.
	FlushCache bool
	// StrictInventory makes a mistake in an inventory file an error. Ansible only warns of one.
	StrictInventory bool
	// Inert keeps templates from running Python plugins, and lookups that may have side effects.
	Inert bool
	// Confined is set for a rehearsal in a lab. Whatever would act on the real world from the controller is refused.
	Confined bool
	// Plan, if set, keeps the controller from changing anything, and hears of what it reads.
	Plan *PlanHooks
	// StaysInLab reports whether a lab's host cannot reach the real world at a name or address. Without it, it always may.
	StaysInLab func(destination string) bool
	// Ledger, if set, is told where every variable comes from.
	Ledger *origin.Ledger
	// AWS, if set, is how modules and inventory sources reach AWS.
	AWS aws.Dialer
	// Context ends an inventory source's calls, and the lookups and plugins that run outside a task.
	Context context.Context
	// Warn tells the user. Note does so only when they ask for detail.
	Warn, Note func(string)
}

// Project is safe for concurrent use.
type Project struct {
	Options
	Files  *datafile.Reader
	Engine *templar.Engine
	Vars   *vars.Store
	Loader *playbook.Loader
	Python *external.Runtime
	// Measurements has the digests of the files that have been offered to hosts.
	Measurements wire.Measurements
	// PlayDir is the folder whose group_vars and host_vars a compound target also sees.
	PlayDir string
	// Survey, if set, asks hosts for their grains. It leaves out those that do not answer.
	Survey func(hosts []string) (map[string]*value.Dict, error)

	limit       []string
	usedPlugins []plugins.Located
	grains      sync.Map // by host
	// joined is what add_host and group_by have done, to be done again after a refresh.
	joined []*control.Membership
}

// Actions describes everything that a task can name.
func Actions() map[string]*action.Action { return actionsWith(nil) }

func actionsWith(dial aws.Dialer) map[string]*action.Action {
	actions := map[string]*action.Action{}
	for _, a := range slices.Concat(action.Builtin(), control.Builtin(), amazon.Actions(dial)) {
		actions[a.Name] = a
	}
	return actions
}

// Open reads the extra variables and the inventory.
func Open(options Options) (*Project, error) {
	p, c := &Project{Options: options}, options.Config
	if p.Context == nil {
		p.Context = context.Background()
	}
	if len(p.Sources) == 0 {
		p.Sources = c.List("DEFAULT_HOST_LIST")
	}
	if len(p.OnlyTags) == 0 {
		p.OnlyTags = []string{"all"}
	}
	if err := checkExtensions(c); err != nil {
		return nil, err
	}
	p.Files = &datafile.Reader{
		Release: c.Follows(),
		Keyring: p.Keyring, DuplicateKeys: c.String("DUPLICATE_YAML_DICT_KEY"), Extensions: c.List("YAML_FILENAME_EXTENSIONS"), Warn: p.Warn,
		Ledger: p.Ledger,
	}
	p.assemble(external.New(p.Context, c, p.Files, p.Warn))
	p.Python.CommandLine = p.CommandLine
	for _, dir := range p.PluginDirs {
		p.Python.Catalog.Note(dir)
	}
	readFilters := func() error { return p.Python.Catalog.ReadRejectList(p.Warn) }
	readInventory := func() error { return p.loadInventory(!p.FlushCache) }
	for _, step := range []func() error{readFilters, p.openFactCache, p.readExtraVars, p.readLimit, readInventory} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Project) assemble(runtime *external.Runtime) {
	c := p.Config
	p.Vars = &vars.Store{Merger: c.String("DEFAULT_HASH_BEHAVIOUR") == "merge", Config: c, Files: p.Files}
	if p.Python = runtime; p.Inert {
		p.Python = runtime.Inert(p.Files, p.Warn)
	}
	var guard lookup.Guard
	if p.Plan != nil {
		guard, p.Files.Opening = lookup.Guard{Refuse: lookup.RefuseInPlan, Reading: p.Plan.Variable}, p.Plan.File
	} else if p.Confined {
		guard.Refuse = lookup.RefuseInLab
	}
	lookups := lookup.New(c, p.Python.Find, guard)
	if p.Inert {
		lookups = onlyReading(lookups)
	}
	p.Loader = &playbook.Loader{
		Config: c, Files: p.Files, Actions: actionsWith(p.AWS), Plugins: p.Python.Catalog, Render: p.renderAtLoad, Merge: p.Vars.Merge, Warn: p.Warn,
	}
	p.Engine = templar.New(templar.Options{
		Release: c.Follows(), Modern: c.IsModern(), Native: c.Bool("DEFAULT_JINJA2_NATIVE"), Managed: c.String("DEFAULT_MANAGED_STR"),
		Files: p.Files, Lookup: lookups, Find: p.Python.Find, Warn: p.Warn, Context: p.Context,
		Classic: classicSettings(c), ShowsDeprecations: c.Bool("DEPRECATION_WARNINGS"),
		AllowsBrokenConditionals: c.Bool("ALLOW_BROKEN_CONDITIONALS"), RefusesEmbeddedTemplates: c.IsModern() && !c.Bool("ALLOW_EMBEDDED_TEMPLATES"),
	})
	p.Vars.Engine, p.Vars.Plugins = p.Engine, p.withVarsPlugins
	p.Python.Catalog.FoundVarsPlugin = func() { p.Vars.WithInventory(true, func(*inventory.Inventory) {}) }
	if p.Confined && !p.Inert {
		p.confine()
	}
}

func classicSettings(c *config.Config) templar.ClassicSettings {
	if c.Follows().Has(rules.RetiredSettings) {
		return templar.ClassicSettings{}
	}
	return templar.ClassicSettings{
		KeepsUndefined: !c.Bool("DEFAULT_UNDEFINED_VAR_BEHAVIOR"), TrustsLookups: c.Bool("DEFAULT_ALLOW_UNSAFE_LOOKUPS"),
		Null: c.Value("DEFAULT_NULL_REPRESENTATION"), TextFilters: c.List("STRING_TYPE_FILTERS"),
	}
}

func checkExtensions(c *config.Config) error {
	for _, name := range c.List("DEFAULT_JINJA2_EXTENSIONS") {
		if !slices.Contains([]string{"jinja2.ext.do", "jinja2.ext.loopcontrols", "jinja2.ext.with_"}, name) {
			return diag.Errorf(diag.Pos{File: c.File}, "the Jinja extension '%s' is not supported", name).
				WithHint("jinja2.ext.do and jinja2.ext.loopcontrols are always on")
		}
	}
	return nil
}

func (p *Project) renderAtLoad(frame *playbook.Frame, v value.Value) (value.Value, error) {
	if !templar.HasTemplates(v) {
		return v, nil
	}
	view, err := p.Vars.Play(frame.Play).FrameView(frame)
	if err != nil {
		return nil, err
	}
	return p.Engine.Scope(view).Render(v)
}

func (p *Project) readExtraVars() error {
	for _, argument := range p.ExtraVars {
		more, err := p.parseExtraVars(argument)
		if err != nil {
			return err
		}
		p.Vars.Extra = p.Vars.Merge(p.Vars.Extra, more)
	}
	p.DescribeOptions()
	return nil
}

// DescribeOptions sets the variables that describe the command line. No play may be running.
func (p *Project) DescribeOptions() {
	major, minor, revision := p.Config.AnsibleVersion()
	full := fmt.Sprintf("%d.%d.%d", major, minor, revision)
	p.Vars.Options = value.DictOf(
		"ansible_version", value.DictOf("string", full, "full", full, "major", major, "minor", minor, "revision", revision),
		"ansible_check_mode", p.CheckMode, "ansible_diff_mode", p.Config.Bool("DIFF_ALWAYS"),
		"ansible_forks", p.Config.Int("DEFAULT_FORKS"), "ansible_verbosity", p.Config.Int("DEFAULT_VERBOSITY"),
		"ansible_inventory_sources", p.Sources, "ansible_run_tags", p.OnlyTags, "ansible_skip_tags", p.SkipTags,
		"ansible_playbook_python", controllerPython(), "ansible_config_file", nil,
	)
	if p.Config.File != "" {
		p.Vars.Options.Set("ansible_config_file", p.Config.File)
	}
	if p.Limit != "" {
		p.Vars.Options.Set("ansible_limit", p.Limit)
	}
}

func (p *Project) parseExtraVars(argument string) (*value.Dict, error) {
	switch {
	case argument == "":
		return nil, nil
	case argument[0] == '@':
		return p.Files.LoadVars(config.ExpandPath(argument[1:], ""))
	case argument[0] == '/' || argument[0] == '.':
		return nil, fmt.Errorf("Please prepend extra_vars filename '%s' with '@'", argument)
	case argument[0] == '{' || argument[0] == '[':
		node, err := p.Files.Parse([]byte(argument), "")
		if err != nil {
			return nil, fmt.Errorf("--extra-vars: %w", err)
		}
		if !node.IsDict() {
			return nil, errors.New("Invalid extra vars data supplied: a list could not be made into a dictionary")
		}
		return node.Value.(*value.Dict), nil
	}
	pairs, err := keyvalue.Parse(argument, false)
	if err != nil {
		return nil, err
	}
	if _, stray := pairs.Delete(module.RawParams); stray {
		p.Warn("--extra-vars has words that are not name=value, and they set nothing. Quote a value that has spaces, or put @ before a file.")
	}
	return datafile.MarkAll(pairs, diag.Pos{}).(*value.Dict), nil
}

// controllerPython is the Python of the implicit localhost, and of playbooks that run one themselves.
func controllerPython() string { return external.OnPath() }
