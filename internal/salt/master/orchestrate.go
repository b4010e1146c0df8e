package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/apply"
	onhost "github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
)

// orchestratorName is the minion whose states an orchestration's are. It stands for no host.
const orchestratorName = "salt_master"

func newOrchestrator() *host {
	h := newHost(Host{Name: orchestratorName, Route: func() (engine.Route, error) {
		return engine.Route{}, errors.New("an orchestration runs nothing on the controller; use salt.function on a host")
	}})
	h.isOrchestrator = true
	return h
}

// orchestrate is salt-run, whose only runner is state.orchestrate.
func (s *session) orchestrate(ctx context.Context) int {
	if len(s.Args) == 0 || !slices.Contains([]string{"state.orchestrate", "state.orch", "state.sls"}, s.Args[0]) {
		return s.usage(fmt.Errorf("the runner '%s' is not supported; only state.orchestrate is", append(s.Args, "")[0]))
	}
	call := ParseCall("state.sls", s.Args[1:], s.flags.verbatim)
	returned := recorded(call, callJob(call))(ctx, minion{session: s, host: newOrchestrator()})
	if !s.show(value.DictOf(orchestratorName, returned.Value), returned.Outputter, returned.Code != 0) || returned.Code != 0 {
		return exitFailed
	}
	return 0
}

// orchestrationState returns one of the states that an orchestration can have.
func (m minion) orchestrationState(name string) (*salt.State, error) {
	const dispatching = "tgt tgt_type batch failhard expect_minions fail_minions timeout "
	const choosing = "sls highstate top test pillar pillarenv exclude queue concurrent allow_fail"
	known := map[string]struct {
		takes string
		apply func(minion, context.Context, salt.Task) (salt.Result, error)
	}{
		"salt.state":          {dispatching + choosing, minion.runStates},
		"salt.function":       {dispatching + "arg kwarg", minion.runFunction},
		"salt.wait_for_event": {"id_list timeout", minion.awaitRestarts},
	}
	found, isKnown := known[name]
	if strings.HasPrefix(name, "test.") && m.states[name] != nil {
		return m.states[name], nil
	} else if !isKnown {
		return nil, diag.Errorf(diag.Pos{}, "'%s' is not supported in an orchestration.", name).
			WithHint("there are salt.state, salt.function, salt.wait_for_event and test.*")
	}
	return &salt.State{
		RecordsItself: true,
		Check:         func(task salt.Task) error { return checkOrchestrated(name, found.takes, task) },
		Apply:         func(ctx context.Context, task salt.Task) (salt.Result, error) { return found.apply(m, ctx, task) },
	}, nil
}

func checkOrchestrated(name, takes string, task salt.Task) error {
	if _, err := (&onhost.State{Takes: takes}).Vet(name, task.Own); err != nil {
		return err
	}
	given := func(arg string) bool { return value.Truthy(task.Own.Get(arg)) }
	conditions := []string{"onlyif", "unless", "creates", "check_cmd", "parallel"}
	switch {
	case slices.ContainsFunc(conditions, func(arg string) bool { return task.Args.Has(arg) }):
		return errors.New("onlyif, unless, creates, check_cmd and parallel are not supported in an orchestration")
	case name == "salt.wait_for_event" && task.Name != restartEvent:
		return fmt.Errorf("only the event '%s' is supported", restartEvent)
	case name == "salt.wait_for_event" && !given("id_list"):
		return errors.New("salt.wait_for_event needs an 'id_list'")
	case name != "salt.wait_for_event" && !given("tgt"):
		return fmt.Errorf("%s needs a 'tgt'", name)
	case name == "salt.state" && !given("sls") && !given("highstate") && !given("top"):
		return errors.New("No highstate or sls specified, no execution made")
	case name == "salt.function":
		return task.Minion.Knows(value.Str(task.Name))
	}
	return nil
}

// dispatch calls a function on the hosts that a state targets. Each host's work is recorded as a command's would be.
func (m minion) dispatch(ctx context.Context, task salt.Task, call salt.Call) (answers []answer, _ error) {
	kind := cmp.Or(task.Own.GetString("tgt_type"), "glob")
	expression, err := m.parseTarget(task.Own.Get("tgt"), kind, "")
	if err != nil {
		return nil, err
	}
	flags := *m.flags
	if flags.batch = strconv.Itoa(m.settings.Forks); task.Own.Get("batch") != nil {
		flags.batch = value.Str(task.Own.Get("batch"))
	}
	if _, err := flags.batchSize(1); err != nil {
		return nil, err
	}
	flags.failHard = value.Truthy(task.Args.Get("failhard"))
	flags.timeout, _ = value.AsFloat(task.Own.Get("timeout"))
	s := &session{Master: m.Master, Invocation: m.Invocation, flags: &flags, logged: map[string]bool{}}
	var minions []minion
	for _, h := range s.hosts {
		if !h.IsExcluded {
			minions = append(minions, minion{session: s, host: h})
		}
	}
	do := func(ctx context.Context, on minion) salt.Return {
		if isAwaited(task.Run, on.ID()) {
			m.boots.Store(on.ID(), on.recordedBoot(ctx))
		}
		return recorded(call, callJob(call))(ctx, on)
	}
	ctx = apply.WithRecording(ctx, apply.Recording{})
	s.inBatches(ctx, s.pick(ctx, expression, minions), do, func([]string) {}, func(a answer) { answers = append(answers, a) })
	slices.SortFunc(answers, func(a, b answer) int { return strings.Compare(a.id, b.id) })
	return answers, nil
}

// mayFail reports whether a host is among a state's fail_minions.
func mayFail(task salt.Task, id string) bool {
	names := strings.ReplaceAll(joined(task.Own.Get("fail_minions")), ",", " ")
	return slices.Contains(strings.Fields(names), id)
}

func joined(v value.Value) string {
	var words []string
	for _, item := range onhost.AsList(v) {
		words = append(words, value.Str(item))
	}
	return strings.Join(words, ",")
}

func stateCall(task salt.Task) salt.Call {
	call := salt.Call{Function: "state.sls", Args: []value.Value{joined(task.Own.Get("sls"))}, Keywords: &value.Dict{}}
	if value.Truthy(task.Own.Get("highstate")) {
		call.Function, call.Args = "state.highstate", nil
	} else if top := task.Own.Get("top"); value.Truthy(top) {
		call.Function, call.Args = "state.top", []value.Value{top}
	}
	for _, key := range []string{"test", "pillar", "pillarenv", "saltenv", "exclude", "queue", "concurrent"} {
		if given := task.Args.Get(key); given != nil {
			call.Keywords.Set(key, given)
		}
	}
	if task.Test { // a test of the orchestration changes nothing, whatever the state says
		call.Keywords.Set("test", true)
	}
	return call
}

func (m minion) runStates(ctx context.Context, task salt.Task) (salt.Result, error) {
	call := stateCall(task)
	answers, err := m.dispatch(ctx, task, call)
	if err != nil || len(answers) == 0 && task.Own.Get("expect_minions") != false {
		return salt.Result{}, cmp.Or(err, errors.New("No minions returned"))
	}
	shown := &value.Dict{}
	var failed, unchanged []string
	for _, a := range answers {
		results, _ := a.Value.(*value.Dict)
		isChanged := slices.ContainsFunc(results.Names(), func(tag string) bool {
			return value.Truthy(results.GetDict(tag).Get("changes"))
		})
		if a.Code != 0 && !mayFail(task, a.id) {
			failed = append(failed, a.id)
		}
		if a.Code != 0 || isChanged {
			shown.Set(a.id, a.Value)
		} else {
			unchanged = append(unchanged, a.id)
		}
	}
	result := salt.Result{Comment: "States ran successfully.", Changes: &value.Dict{}}
	if shown.Len() > 0 {
		result.Changes = value.DictOf("out", "highstate", "ret", shown)
		if result.Comment += " Updating " + strings.Join(shown.Names(), ", ") + "."; value.Truthy(call.Keywords.Get("test")) {
			result.Outcome = salt.Pending
		}
	}
	if unchanged != nil {
		result.Comment += " No changes made to " + strings.Join(unchanged, ", ") + "."
	}
	if allowed, _ := value.AsIndex(task.Own.Get("allow_fail")); len(failed) > allowed {
		result.Outcome, result.Comment = salt.Failed, "Run failed on minions: "+strings.Join(failed, ", ")
	}
	return result, nil
}

func (m minion) runFunction(ctx context.Context, task salt.Task) (salt.Result, error) {
	call := salt.Call{Function: value.Str(task.Name), Keywords: task.Own.GetDict("kwarg").Copy(), Published: true}
	if task.Test {
		comment := fmt.Sprintf("Function %s would be executed on target %s", call.Function, value.Str(task.Own.Get("tgt")))
		return salt.Result{Outcome: salt.Pending, Comment: comment, Changes: &value.Dict{}}, nil
	}
	args := onhost.AsList(task.Own.Get("arg"))
	if line, isText := task.Own.Get("arg").(string); isText {
		args = value.StringList(strings.Fields(line)).Items
	}
	for _, arg := range args {
		// A minion reads a text that has "name=" before it as a keyword, and leaves any other as it is.
		if text, isText := arg.(string); isText && ParseCall("", []string{text}, nil).Keywords.Len() > 0 {
			call.Keywords.Update(ParseCall("", []string{text}, nil).Keywords)
		} else {
			call.Args = append(call.Args, arg)
		}
	}
	answers, err := m.dispatch(ctx, task, call)
	if err != nil || len(answers) == 0 {
		return salt.Result{}, cmp.Or(err, errors.New("No minions responded"))
	}
	returned := &value.Dict{}
	var failed []string
	for _, a := range answers {
		if returned.Set(a.id, a.Value); a.Code != 0 && !a.isMissing || (a.isMissing || a.Value == false) && !mayFail(task, a.id) {
			failed = append(failed, a.id)
		}
	}
	result := salt.Result{Comment: "Function ran successfully.", Changes: value.DictOf("ret", returned)}
	if failed != nil {
		result.Outcome = salt.Failed
		result.Comment = fmt.Sprintf("Running function %s failed on minions: %s", call.Function, strings.Join(failed, ", "))
	}
	result.Comment += fmt.Sprintf(" Function %s ran on %s.", call.Function, strings.Join(returned.Names(), ", "))
	return result, nil
}
