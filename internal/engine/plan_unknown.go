package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/shadow"
	"github.com/slipway-project/slipway/internal/value"
)

// UnknownError says that a plan cannot know what some work would do.
type UnknownError struct {
	// Reason is a clause, such as "it connects to a server".
	Reason string
}

func (e *UnknownError) Error() string { return "a plan cannot know this: " + e.Reason }

// WhyUnknown returns the reason of an UnknownError in err's chain, or "".
func WhyUnknown(err error) string {
	if unknown, is := errors.AsType[*UnknownError](err); is {
		return unknown.Reason
	}
	return ""
}

// WaitsInVain is why a plan cannot know the end of work that waits.
const WaitsInVain = "it waits for something that only the real run brings about"

// Lack makes the step that is being performed unknown, and returns an UnknownError.
func Lack(ctx context.Context, reason string) error {
	activityIn(ctx).lack(reason)
	return &UnknownError{reason}
}

func (a *activity) lack(reason string) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unknown == "" {
		a.unknown = reason
	}
}

// plannedHost is what a plan knows of an inventory's host, beside what its shadow reports.
type plannedHost struct {
	unknown []unknownTask
	// effects are those that no shadow has seen.
	effects []shadow.Effect
	// hasPending is set once its shadow stands for something that has not really happened.
	hasPending bool
}

type unknownTask struct {
	task   int
	reason string
}

// host needs the lock.
func (p *Plan) host(name string) *plannedHost {
	if p.hosts == nil {
		p.hosts = map[string]*plannedHost{}
	}
	if p.hosts[name] == nil {
		p.hosts[name] = &plannedHost{}
	}
	return p.hosts[name]
}

// NoteUnknown names a task of which the plan cannot know what it would do on a host. The first reason stands.
func (p *Plan) NoteUnknown(host string, task PlanTask, reason string) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	h, number := p.host(host), p.number(task)
	if !slices.ContainsFunc(h.unknown, func(u unknownTask) bool { return u.task == number }) {
		h.unknown = append(h.unknown, unknownTask{number, reason})
	}
}

// NoteCall notes that a task would change something through an API.
func (p *Plan) NoteCall(host string, task PlanTask, what string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.host(host)
	h.effects = append(h.effects, shadow.Effect{Kind: shadow.KindAPI, Name: what, Action: shadow.Change, Tasks: []int{p.number(task)}})
}

func (p *Plan) hear(host string, isLocal bool, notes *value.Dict) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.host(host)
	h.hasPending = h.hasPending || notes.Get(shadow.NotePending) == true
	if !isLocal {
		return
	}
	if p.changedHere == nil {
		p.changedHere = map[string]bool{}
	}
	for _, path := range value.Strings(notes.Get(shadow.NoteChanged)) {
		p.changedHere[path] = true
	}
}

// CheckFile returns an UnknownError for a file on the controller that a task has changed, since only the shadow has that.
func (p *Plan) CheckFile(path string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.changedHere) == 0 {
		return nil
	}
	whole, _ := filepath.Abs(path) // without a working folder, it cannot be opened either
	resolved, _ := filepath.EvalSymlinks(whole)
	if p.changedHere[whole] || p.changedHere[resolved] {
		return &UnknownError{fmt.Sprintf("it reads %s on the controller, which an earlier task changes", path)}
	}
	return nil
}

// looksAbsent matches the failures that come of something that is not there.
var looksAbsent = regexp.MustCompile(`(?i)not (be )?(found|find|running|exist|connect|reach|available|active)|no such|undefined|has no attribute|refused|timed? ?out|unable to`)

// Excuse returns why a failure may be only the plan's, or "" if the real run would fail too. Unless the task
// is secret, the reason ends with the failure's message, so that the reader can judge.
func (p *Plan) Excuse(host string, task PlanTask, message string) (reason string) {
	if p == nil {
		return ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	isAboutController := strings.Contains(message, "salt://") || strings.Contains(strings.ToLower(message), "controller")
	switch h := p.host(host); {
	case len(h.unknown) > 0:
		reason = "it fails in the shadow, perhaps for want of what an unknown task does"
	case h.hasPending && looksAbsent.MatchString(message) && !isAboutController:
		reason = "it fails in the shadow, perhaps because no service really starts there"
	case len(p.changedHere) > 0 && looksAbsent.MatchString(message):
		reason = "it fails, perhaps for want of a file that an earlier task writes on the controller"
	default:
		return ""
	}
	if task.IsSecret || message == "" {
		return reason
	}
	return reason + ": " + strings.TrimSpace(message)
}
