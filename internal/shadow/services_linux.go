package shadow

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
)

// service is a unit that a task has started, stopped, restarted or reloaded.
type service struct {
	wasRunning, isRunning     bool
	wasRestarted, wasReloaded bool
	tasks                     []int
}

func (s *service) netAction() string {
	switch {
	case s.isRunning && !s.wasRunning:
		return "start"
	case s.wasRunning && !s.isRunning:
		return "stop"
	case s.isRunning && s.wasRestarted:
		return "restart"
	case s.isRunning && s.wasReloaded:
		return "reload"
	}
	return ""
}

// systemctlCommand is a command line of systemctl.
type systemctlCommand struct {
	verb         string
	units, flags []string
}

func parseSystemctl(argv []string) (c systemctlCommand) {
	var words []string
	for i := 1; i < len(argv); i++ {
		switch word := argv[i]; {
		case word == "--":
			words, i = append(words, argv[i+1:]...), len(argv)
		case slices.Contains([]string{"-p", "--property", "-t", "--type", "--state", "-s", "--signal", "--root", "--job-mode"}, word) && i+1 < len(argv):
			c.flags, i = append(c.flags, word+"="+argv[i+1]), i+1
		case strings.HasPrefix(word, "-"):
			c.flags = append(c.flags, word)
		default:
			words = append(words, word)
		}
	}
	if c.verb = "list-units"; len(words) > 0 {
		c.verb, c.units = words[0], words[1:]
	}
	return c
}

// needsOnlyFiles reports whether systemctl does the whole command in the shadow, without a running systemd.
func (c systemctlCommand) needsOnlyFiles() bool {
	verbs := "enable disable reenable mask unmask preset link is-enabled list-unit-files get-default set-default daemon-reload daemon-reexec"
	return slices.Contains(c.flags, "--version") || (slices.Contains(strings.Fields(verbs), c.verb) && !slices.Contains(c.flags, "--now"))
}

var ordinaryFlag = regexp.MustCompile(`^(-[qla]|--(quiet|full|all|system|force|plain|value|no-(block|pager|legend|ask-password))|(-[pt]|--property|--type|--state)=.*)$`)

// isOrdinary reports whether the command is for this host's own systemd, and has no flag that is not understood.
func (c systemctlCommand) isOrdinary() bool {
	return !slices.ContainsFunc(c.flags, func(flag string) bool { return !ordinaryFlag.MatchString(flag) })
}

func (c systemctlCommand) controls() bool {
	return slices.Contains(strings.Fields("start stop restart reload try-restart reload-or-restart try-reload-or-restart force-reload condrestart"), c.verb)
}

// unitOnHost returns a unit's own name, which an alias has not, and whether it is really running.
func unitOnHost(ctx context.Context, name string) (id string, isRunning bool) {
	id = name
	if !strings.Contains(name, ".") {
		id += ".service"
	}
	for line := range strings.Lines(onHost(ctx, []string{"systemctl", "show", "--property=Id,ActiveState", "--", name}).Stdout) {
		switch key, text, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "Id":
			id = text
		case "ActiveState":
			isRunning = text == "active" || text == "activating" || text == "reloading"
		}
	}
	return id, isRunning
}

// control notes what a command would do to running units, if anything.
func (p *pending) control(ctx context.Context, c systemctlCommand, tasks []int) {
	if slices.Contains(c.flags, "--now") {
		c.verb = map[string]string{"enable": "start", "disable": "stop", "mask": "stop"}[c.verb]
	}
	if isRebootProgram(c.verb) {
		p.add(Effect{Kind: KindReboot, Action: "reboot", Tasks: tasks})
	}
	if !c.controls() || slices.Contains(c.flags, "--user") {
		return
	}
	for _, name := range c.units {
		id, isRunning := unitOnHost(ctx, name)
		p.reads.note(unitPrefix + id)
		p.mu.Lock()
		if p.services[id] == nil {
			p.services[id] = &service{wasRunning: isRunning, isRunning: isRunning}
		}
		p.services[id].obey(c.verb, tasks)
		p.mu.Unlock()
	}
}

func (s *service) obey(verb string, tasks []int) {
	isRunning := s.isRunning
	switch verb {
	case "stop":
		s.isRunning, s.wasRestarted = false, true
	case "start":
		s.isRunning = true
	case "restart":
		s.isRunning, s.wasRestarted = true, true
	case "try-restart", "condrestart":
		s.wasRestarted = true
	case "reload-or-restart":
		s.isRunning, s.wasReloaded = true, true
	default:
		s.wasReloaded = true
	}
	if s.isRunning != isRunning || (isRunning && verb != "start") {
		s.tasks = withTasks(s.tasks, tasks...)
	}
}

// systemctl answers from the host's systemd, as it would stand after the tasks so far.
func (p *pending) systemctl(ctx context.Context, argv []string, tasks []int, isRoot bool) (result process.Result, hasAnswer bool) {
	c := parseSystemctl(argv)
	switch {
	case !c.isOrdinary() || !existsOnHost("/run/systemd/system"):
	case c.controls() && isRoot:
		for _, name := range c.units {
			if id, _ := unitOnHost(ctx, name); p.loadState(ctx, id) != "loaded" && c.verb != "stop" {
				return process.Result{Code: 5, Stderr: "Failed to " + c.verb + " " + id + ": the unit is missing or masked.\n"}, true
			}
		}
		p.control(ctx, c, tasks)
		return result, true
	case (c.verb == "show" || c.verb == "is-active") && len(c.units) == 1:
		return p.describeUnit(ctx, c, argv)
	case slices.Contains([]string{"list-units", "show", "is-active", "is-failed", "is-system-running", "status"}, c.verb) && !p.hasAny():
		return onHost(ctx, argv), true
	}
	return result, false
}

// unitFile returns where a unit's file leads, as seen through resolve, or "".
func unitFile(id string, resolve func(string) string) string {
	names := []string{id}
	if stem, _, isInstance := strings.Cut(id, "@"); isInstance {
		names = append(names, stem+"@"+filepath.Ext(id))
	}
	for _, name := range names {
		for _, dir := range []string{"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"} {
			if path := resolve(dir + "/systemd/system/" + name); path != "" {
				return path
			}
		}
	}
	return resolve("/etc/init.d/" + strings.TrimSuffix(id, ".service"))
}

func resolveOnHost(path string) string {
	resolved, _ := filepath.EvalSymlinks(path) // it is empty if nothing is there
	return resolved
}

// newLoadState returns what the tasks have made of a unit's LoadState, or "" if they have not added, removed or masked it.
func (p *pending) newLoadState(id string) string {
	switch path := unitFile(id, p.resolve); path {
	case unitFile(id, resolveOnHost):
		return ""
	case "":
		return "not-found"
	case "/dev/null":
		return "masked"
	}
	return "loaded"
}

func (p *pending) loadState(ctx context.Context, id string) string {
	if state := p.newLoadState(id); state != "" {
		return state
	}
	return strings.TrimSpace(onHost(ctx, []string{"systemctl", "show", "--property=LoadState", "--value", "--", id}).Stdout)
}

var unitID = regexp.MustCompile(`(?m)^Id=(.*)$`)

func (p *pending) describeUnit(ctx context.Context, c systemctlCommand, argv []string) (process.Result, bool) {
	result := onHost(ctx, argv)
	var id string
	if found := unitID.FindStringSubmatch(result.Stdout); found != nil {
		id = found[1]
	} else {
		id, _ = unitOnHost(ctx, c.units[0])
	}
	p.reads.note(unitPrefix + id)
	changed := map[string]string{}
	if state := p.newLoadState(id); state != "" {
		changed["LoadState"], changed["LoadError"] = state, ""
	}
	p.mu.Lock()
	if s := p.services[id]; s != nil && s.isRunning && !s.wasRunning {
		changed["ActiveState"], changed["SubState"] = "active", "running"
	} else if s != nil && !s.isRunning && s.wasRunning {
		changed["ActiveState"], changed["SubState"] = "inactive", "dead"
	}
	p.mu.Unlock()
	switch state := changed["ActiveState"]; {
	case len(changed) == 0, c.verb == "is-active" && state == "":
		return result, true
	case c.verb == "is-active":
		return process.Result{Code: map[string]int{"active": 0, "inactive": 3}[state], Stdout: state + "\n"}, true
	case len(c.flags) > 0 && !onlyHas(c.flags, "--no-block", "--force", "--system"):
		return result, false
	}
	lines := strings.SplitAfter(result.Stdout, "\n")
	for i, line := range lines {
		key, _, _ := strings.Cut(line, "=")
		if text, isChanged := changed[key]; isChanged && text == "" {
			lines[i] = ""
		} else if isChanged {
			lines[i] = key + "=" + text + "\n"
		}
	}
	result.Stdout = strings.Join(lines, "")
	return result, true
}
