//go:build !nohttp

package modules

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

func k8sModule() *module.Module {
	return define(module.Spec{
		Name: "k8s", Collection: kubernetesCollection, Group: "k8s", Summary: "Create, change or delete Kubernetes objects.", CheckMode: true,
		Traits: trait.Rule(k8sTraits),
		Options: clusterOptions(append([]module.Option{
			{Name: "resource_definition", Aliases: []string{"definition", "inline"}, Type: module.Raw, Doc: "An object, YAML or JSON text, or a list of those."},
			{Name: "src", Type: module.Path, Doc: "A file of objects on the host, or a URL."},
			{Name: "template", Type: module.Raw, Doc: "A template on the controller, a dict of its `path` and Jinja's options, or a list of those."},
			{Name: "state", Default: "present", Choices: []string{"present", "absent", "patched"}, Doc: "`patched` changes only what exists."},
			{Name: "api_version", Aliases: []string{"api", "version"}, Default: "v1", Doc: "For a definition that has none."},
			{Name: "kind", Doc: "For a definition that has none."},
			{Name: "name", Doc: "For a definition that has none."},
			{Name: "namespace", Doc: "For a definition that has none."},
			{Name: "generate_name", Doc: "The start of a name that the server completes."},
			{Name: "append_hash", Type: module.Bool, Default: false, Doc: "End a ConfigMap's or a Secret's name with a hash of its data."},
			{Name: "apply", Type: module.Bool, Default: false, Doc: "Also remove the fields that the definition no longer has."},
			{Name: "server_side_apply", Type: module.Dict, Doc: "Let the server do the `apply`, with a `field_manager` and perhaps `force_conflicts`."},
			{Name: "merge_type", Type: module.List, Elements: module.Str, Choices: []string{"merge", "strategic-merge"}, Doc: "The types of patch to try, in order."},
			{Name: "force", Type: module.Bool, Default: false, Doc: "Replace the object instead of patching it."},
			{Name: "label_selectors", Type: module.List, Elements: module.Str, Doc: "Take only the definitions that match, or delete the objects that do."},
			{Name: "delete_all", Aliases: []string{"all"}, Type: module.Bool, Default: false, Doc: "With no name or definition, delete every object of the kind."},
			{Name: "delete_options", Type: module.Dict, Doc: "`propagationPolicy`, `gracePeriodSeconds` and `preconditions`."},
			{Name: "continue_on_error", Type: module.Bool, Default: false, Doc: "Record an object's failure in its result, and go on."},
			hiddenFieldsOption(),
		}, waitOptions()...)...),
		MutuallyExclusive: [][]string{
			{"resource_definition", "src"}, {"merge_type", "apply"}, {"template", "resource_definition"}, {"template", "src"}, {"name", "generate_name"},
		},
	}, withCluster(runK8s))
}

func runK8s(c cluster) (*value.Dict, error) {
	definitions, err := c.definitions()
	if err != nil {
		return nil, fmt.Errorf("Failed to load resource definition: %w", err)
	}
	return c.converge(definitions)
}

// converge applies or removes the objects, as the task's options say.
func (c cluster) converge(definitions []*value.Dict) (*value.Dict, error) {
	options, err := c.applyOptions()
	if err != nil {
		return nil, err
	}
	if c.Str("state") == "absent" {
		return c.removeObjects(definitions, options)
	}
	selector, err := kube.ParseSelector(c.selector("label_selectors"))
	if err != nil {
		return nil, err
	}
	// As in Ansible, no selector takes a definition without labels, not even !name.
	filtered := func(object *value.Dict) bool {
		return selector != nil && (kube.Field(object, "metadata", "labels") == nil || !selector.Matches(object))
	}
	outcomes, err := c.Apply(c.ctx, slices.DeleteFunc(slices.Clone(definitions), filtered), options)
	var results []*value.Dict
	rest := outcomes
	for _, object := range definitions {
		if filtered(object) {
			results = append(results, value.DictOf("changed", false, "result", &value.Dict{}, "msg",
				fmt.Sprintf("resource 'kind=%s,name=%s,namespace=%s' filtered by label_selectors.", object.GetString("kind"),
					value.Str(kube.Field(object, "metadata", "name")), value.Str(kube.Field(object, "metadata", "namespace")))))
			continue
		}
		if err == nil && rest[0].Err == nil && rest[0].After == nil {
			c.task.Warn("resource 'kind=%s,name=%s' was not found but will not be created as 'state' parameter has been set to 'patched'", object.GetString("kind"), kube.Name(object))
		}
		results, rest = append(results, c.objectResult(&rest[0], options)), rest[1:]
	}
	return c.summary(results, outcomes, options, err), err
}

func (c cluster) applyOptions() (o kube.Options, err error) {
	o = kube.Options{Strategy: kube.Patch, PatchTypes: c.Strings("merge_type"), KeepGoing: c.Bool("continue_on_error"),
		OnlyExisting: c.Str("state") == "patched" && !c.Bool("apply")}
	if c.Bool("apply") {
		o.Strategy = kube.ClientSide
	} else if c.Bool("force") {
		o.Strategy = kube.Replace
	}
	if c.Has("server_side_apply") {
		given, err := BindNested("server_side_apply", c.Args.GetDict("server_side_apply"),
			module.Option{Name: "field_manager", Required: true}, module.Option{Name: "force_conflicts", Type: module.Bool})
		if err != nil {
			return o, err
		} else if c.Bool("apply") {
			o.Strategy, o.Manager, o.Force = kube.ServerSide, given.GetString("field_manager"), given.Get("force_conflicts") == true
		} else if c.Str("state") != "absent" {
			c.task.Warn("server_side_apply has no effect without apply: true")
		}
	}
	o.Deletion, err = BindNested("delete_options", c.Args.GetDict("delete_options"), module.Option{Name: "gracePeriodSeconds", Type: module.Int},
		module.Option{Name: "propagationPolicy", Choices: []string{"Foreground", "Background", "Orphan"}}, module.Option{Name: "preconditions", Type: module.Dict})
	if err != nil {
		return o, err
	}
	if given := o.Deletion.GetDict("preconditions"); given != nil {
		if given, err = BindNested("preconditions", given, module.Option{Name: "resourceVersion"}, module.Option{Name: "uid"}); err != nil {
			return o, err
		}
		o.Deletion.Set("preconditions", given)
	}
	o.Wait, err = c.wait()
	return o, err
}

// removeObjects takes a definition without a name for all that the selectors, or delete_all, cover.
func (c cluster) removeObjects(definitions []*value.Dict, options kube.Options) (*value.Dict, error) {
	all := c.Bool("delete_all") && !c.Has("name") && !c.Has("resource_definition") && !c.Has("src")
	var targets []*value.Dict
	counts := make([]int, len(definitions))
	for i, object := range definitions {
		matches := []*value.Dict{object}
		if kube.Name(object) == "" && (all || c.selector("label_selectors") != "") {
			r, err := c.Resource(c.ctx, object.GetString("apiVersion"), object.GetString("kind"))
			if err != nil {
				return nil, err
			} else if all && r.Namespaced && kube.Namespace(object) == "" {
				return nil, fmt.Errorf("delete_all needs a namespace for %s.%s", r.APIVersion, r.Kind)
			}
			options.WaitLast = !all
			if matches, err = c.List(c.ctx, r, kube.Query{Namespace: kube.Namespace(object), Labels: c.selector("label_selectors")}); err != nil {
				return nil, fmt.Errorf("Failed to retrieve requested object: %w", err)
			}
		}
		targets, counts[i] = append(targets, matches...), len(matches)
	}
	outcomes, err := c.Remove(c.ctx, targets, options)
	var results []*value.Dict
	for i := range outcomes {
		results = append(results, c.objectResult(&outcomes[i], options))
	}
	if !all {
		results = groupDeletions(definitions, counts, results)
	}
	return c.summary(results, outcomes, options, err), err
}

// groupDeletions gives one result for each definition. That of a selector lists the server's answers.
func groupDeletions(definitions []*value.Dict, counts []int, each []*value.Dict) (results []*value.Dict) {
	for i, count := range counts {
		result := value.DictOf("changed", false, "result", &value.Dict{}, "method", "delete")
		answers := value.NewList()
		for _, one := range each[:count] {
			changed := result.Get("changed") == true || one.Get("changed") == true
			result.Update(one)
			result.Set("changed", changed)
			answers.Append(one.Get("result"))
		}
		if kube.Name(definitions[i]) == "" && result.Get("changed") == true {
			result.Set("result", answers)
		}
		results, each = append(results, result), each[count:]
	}
	return results
}

func (c cluster) objectResult(outcome *kube.Outcome, options kube.Options) *value.Dict {
	result := value.DictOf("changed", outcome.Changed, "result", c.shown(outcome.After))
	switch {
	case outcome.Err != nil && !errors.Is(outcome.Err, kube.ErrTimeout):
	case c.Str("state") == "absent":
		result.Update(value.DictOf("method", "delete", "result", c.shown(outcome.Answer)))
	case outcome.After == nil:
	case c.Bool("apply"):
		result.Set("method", "apply")
	case outcome.Before == nil:
		result.Set("method", "create")
	case options.Strategy == kube.Replace:
		result.Set("method", "replace")
	default:
		result.Set("method", "update")
	}
	if options.Wait != nil && !c.Check && result.Has("method") {
		result.Set("duration", int64(outcome.Waited.Seconds()))
	}
	if c.Diff && outcome.Changed {
		result.Set("diff", c.objectDiff(outcome))
	} else if c.Diff && outcome.After != nil {
		result.Set("diff", &value.Dict{})
	}
	if outcome.Err != nil && options.KeepGoing {
		result.Set("error", value.DictOf("msg", outcome.Err.Error()))
		if code := kube.Code(outcome.Err); code != 0 {
			result.GetDict("error").Set("reason", http.StatusText(code))
		}
	}
	return result
}

func (c cluster) objectDiff(outcome *kube.Outcome) *value.Dict {
	before, after := outcome.Diff()
	object := outcome.After
	if object == nil {
		object = outcome.Before
	}
	return value.DictOf("before", c.shown(before), "after", c.shown(after), "before_header", kube.Describe(object), "after_header", kube.Describe(object))
}

// summary is the task's result: that of its only object or of the one that failed, or else a list.
func (c cluster) summary(results []*value.Dict, outcomes []kube.Outcome, options kube.Options, err error) *value.Dict {
	items, diffs := value.NewList(), value.NewList()
	for _, result := range results {
		items.Append(result)
	}
	summary := value.DictOf("changed", false, "result", value.DictOf("results", items))
	if failed := slices.IndexFunc(outcomes, func(o kube.Outcome) bool { return o.Err != nil }); err != nil && failed >= 0 {
		summary = c.objectResult(&outcomes[failed], options)
	} else if len(results) == 1 {
		summary = results[0]
	}
	for i := range outcomes {
		if outcomes[i].Changed {
			if summary.Set("changed", true); c.Diff && len(outcomes) > 1 {
				diffs.Append(c.objectDiff(&outcomes[i]))
				summary.Set("diff", diffs)
			}
		}
	}
	return summary
}

// k8sTraits knows that a name which the server completes makes a new object each time.
func k8sTraits(args *value.Dict) trait.Set {
	isFromFile := args.Get("src") != nil || args.Get("template") != nil
	isGenerated := args.Get("generate_name") != nil || strings.Contains(value.Repr(args.Get("resource_definition")), "generateName")
	if isFromFile || isGenerated {
		return 0
	}
	return trait.Repeatable
}
