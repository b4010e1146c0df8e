package master

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/output"
	"github.com/slipway-project/slipway/internal/value"
)

// patience is how long an answer is held back so that hosts are shown in the inventory's order.
const patience = time.Second

// publish is salt and salt-ssh: one job on all the hosts that a target picks.
func (s *session) publish(ctx context.Context) int {
	if s.flags.doc {
		s.Args = slices.Concat([]string{"*", "sys.doc"}, s.Args[max(0, len(s.Args)-1):])
	}
	if len(s.Args) == 0 || (len(s.Args) == 1 && !s.flags.preview) {
		return s.usage(errors.New("give a target and a function, as in: '*' test.ping"))
	}
	do, code := s.readJob()
	if code != 0 {
		return code
	}
	candidates, err := s.targeted(ctx)
	if !s.flags.preview {
		s.expect(s.Args[1], len(candidates))
	}
	switch {
	case err != nil:
		s.complain("ERROR: " + describe(err))
		return exitNoHosts
	case len(candidates) == 0:
		return s.reportNoMatch()
	case s.flags.preview:
		return s.preview(candidates)
	case s.flags.static:
		return s.runStatic(ctx, candidates, do)
	case s.flags.batch != "":
		return s.runBatches(ctx, candidates, do)
	case s.flags.subset > 0:
		if candidates = s.subset(ctx, candidates); len(candidates) == 0 {
			return s.reportNoMatch()
		}
		s.expect(s.Args[1], len(candidates))
	}
	return s.runAll(ctx, candidates, do)
}

func (s *session) readJob() (do job, exitCode int) {
	if s.flags.preview {
		return nil, 0
	} else if s.flags.rawShell {
		return recorded(salt.Call{Function: "raw", Args: value.StringList(s.Args[1:]).Items}, shellJob(s.Args[1:])), 0
	}
	calls, err := parseCalls(s.Args[1], s.Args[2:], s.flags.separator, s.flags.verbatim)
	if err != nil {
		s.complain(err.Error())
		return nil, exitBadCompound
	}
	for _, call := range calls {
		if err := checkRestricted(call); s.Restricted && err != nil {
			return nil, s.usage(err)
		}
	}
	return callsJob(calls), 0
}

func (s *session) targeted(ctx context.Context) ([]candidate, error) {
	kind := append(s.flags.kinds, "glob")[0]
	expression, err := s.parseTarget(s.Args[0], kind, s.flags.delimiter)
	if err != nil {
		return nil, err
	}
	var minions []minion
	for _, h := range s.hosts {
		if !h.IsExcluded {
			minions = append(minions, minion{session: s, host: h})
		}
	}
	candidates := s.pick(ctx, expression, minions)
	if len(candidates) == 0 || s.flags.preview || s.Program == SaltSSH {
		return candidates, nil
	}
	// As on Salt, a name that is listed but unknown does not return, so that a misspelt one is noticed.
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.listedNames(s.Args[0], kind)))) {
		if s.host(name) == nil {
			doubt := &remote.UnreachableError{Host: name, Cause: errors.New("the target lists " + name + ", which is not a known host")}
			candidates = append(candidates, candidate{minion{session: s, host: newHost(Host{Name: name})}, doubt})
		}
	}
	return candidates, nil
}

func (s *session) reportNoMatch() int {
	if s.Program == SaltSSH {
		s.complain("[ERROR   ] No matching targets found in roster.")
		return exitNoHosts
	}
	if s.flags.preview {
		s.show(value.NewList(), "", false)
	} else {
		s.say("No minions matched the target. No command was sent, no jid was assigned.")
		s.show(&value.Dict{}, "", false)
	}
	s.complain("ERROR: No return received")
	return exitNoHosts
}

func (s *session) preview(candidates []candidate) (exitCode int) {
	names := value.NewList()
	for _, c := range candidates {
		if names.Append(c.ID()); c.doubt != nil {
			s.log(levelError, fmt.Sprintf("it is not known whether %s matches: %s", c.ID(), describe(c.doubt)))
			exitCode = exitFailed
		}
	}
	s.show(names, "", false)
	return exitCode
}

// subset chooses at random among the hosts that answer, and contacts no more of them than it must.
func (s *session) subset(ctx context.Context, candidates []candidate) (chosen []candidate) {
	left := slices.Clone(candidates)
	rand.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
	for len(chosen) < s.flags.subset && len(left) > 0 {
		count := min(len(left), s.flags.subset-len(chosen))
		up, _ := s.sortOut(ctx, left[:count])
		chosen, left = append(chosen, up...), left[count:]
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool {
		return !slices.ContainsFunc(chosen, func(other candidate) bool { return other.host == c.host })
	})
}

// sortOut pings hosts.
func (s *session) sortOut(ctx context.Context, candidates []candidate) (up []candidate, down []answer) {
	answers := make([]answer, len(candidates))
	s.forEach(len(candidates), func(i int) { answers[i] = s.work(ctx, candidates[i], ping) })
	for i, a := range answers {
		if a.isMissing {
			down = append(down, a)
		} else {
			up = append(up, candidates[i])
		}
	}
	return up, down
}

func (s *session) announce() {
	if heading := "Executing job with jid " + s.jid; s.flags.verbose {
		s.say(heading + "\n" + strings.Repeat("-", len(heading)) + "\n")
	} else if s.flags.showJID {
		s.say("jid: " + s.jid)
	}
}

func (s *session) runAll(ctx context.Context, candidates []candidate, do job) int {
	s.announce()
	var answers, missing []answer
	isDoc, failed := s.Program == Salt && s.Args[1] == "sys.doc", false
	report := func(a answer) {
		shown := isDoc || s.View != nil || s.show(value.DictOf(a.id, a.Value), a.Outputter, a.Code != 0)
		answers, failed = append(answers, a), failed || a.Code != 0 || !shown
	}
	s.gather(ctx, candidates, do, func(a answer) {
		if !a.isMissing {
			report(a)
		} else if !s.flags.hideTimeout {
			missing = append(missing, a)
		}
	})
	for _, a := range missing {
		report(a)
	}
	if isDoc {
		s.showDocs(answers)
	} else if (s.flags.summary || s.settings.Summary) && s.flags.outputter == "" && s.Program == Salt {
		s.summarize(answers)
	}
	return s.conclude(failed)
}

func (s *session) conclude(failed bool) int {
	if s.settle(); !failed {
		return 0
	} else if s.Program == SaltSSH {
		return exitSSHFailed
	} else if s.View == nil {
		s.complain("ERROR: Minions returned with non-zero exit code")
	}
	return exitFailed
}

// gather runs a job on all hosts, and hands on each answer: in their order, unless one keeps the others waiting.
func (s *session) gather(ctx context.Context, candidates []candidate, do job, take func(answer)) {
	answers, finished := make([]answer, len(candidates)), make(chan int, len(candidates))
	go s.forEach(len(candidates), func(i int) {
		answers[i] = s.watch(ctx, candidates[i], do)
		finished <- i
	})
	ticker := time.NewTicker(patience)
	defer ticker.Stop()
	isFinished, isTaken, next := make([]bool, len(answers)), make([]bool, len(answers)), 0
	for next < len(answers) {
		overdue := false
		select {
		case i := <-finished:
			isFinished[i] = true
		case <-ticker.C:
			overdue = true
		}
		for i := next; i < len(answers) && (overdue || isFinished[i]); i++ {
			if isFinished[i] && !isTaken[i] {
				take(answers[i])
				isTaken[i] = true
			}
			if i == next && isTaken[i] {
				next++
			}
		}
	}
}

// runStatic shows one document. Salt's exit code then says nothing of the functions' failures.
func (s *session) runStatic(ctx context.Context, candidates []candidate, do job) int {
	byID := map[string]answer{}
	keep := func(a answer) { byID[a.id] = a }
	if s.flags.batch != "" {
		s.inBatches(ctx, candidates, do, func([]string) {}, keep)
	} else {
		s.gather(ctx, candidates, do, keep)
	}
	all, outputter, failed := &value.Dict{}, output.Nested, false
	for _, c := range candidates {
		if a, ran := byID[c.ID()]; ran {
			all.Set(a.id, a.Value)
			failed = failed || a.isMissing || c.doubt != nil || (a.Code != 0 && s.Program == SaltSSH)
			if a.Outputter == output.Highstate {
				outputter = a.Outputter
			}
		}
	}
	return s.conclude(!s.show(all, outputter, false) || failed)
}

func (s *session) showDocs(answers []answer) {
	docs := &value.Dict{}
	for _, a := range answers {
		some, _ := a.Value.(*value.Dict)
		docs.Update(some)
	}
	for _, name := range docs.Names() {
		if s.flags.outputter != "" {
			s.show(value.DictOf(name, docs.Get(name)), output.Nested, false)
		} else {
			s.say(name + ":\n" + docs.GetString(name) + "\n")
		}
	}
}

func (s *session) summarize(answers []answer) {
	var missing, failed []string
	for _, a := range answers {
		if a.isMissing {
			missing = append(missing, a.id)
		} else if a.Code != 0 {
			failed = append(failed, a.id)
		}
	}
	rule := strings.Repeat("-", 43)
	s.say(fmt.Sprintf("\n\n%s\nSummary\n%[1]s\n# of minions targeted: %d\n# of minions returned: %d\n"+
		"# of minions that did not return: %d\n# of minions with errors: %d", rule, len(answers), len(answers)-len(missing), len(missing), len(failed)))
	if s.flags.verbose && missing != nil {
		s.say("Minions not connected: " + strings.Join(missing, " "))
	}
	if s.flags.verbose && failed != nil {
		s.say("Minions with failures: " + strings.Join(failed, " "))
	}
	s.say(rule)
}
