package shadow

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// pending is what would have happened to the running system by now. Questions about that are answered
// from the host's real state, with this laid over it.
type pending struct {
	// scratch holds the files that stand in for kernel settings.
	scratch string
	// resolve is the shadow's.
	resolve func(path string) string
	reads   *reads

	mu sync.Mutex
	// effects are by kind and name.
	effects  map[string]*Effect
	services map[string]*service
	// settings are the tasks that have written each, by its path.
	settings map[string][]int
	// mounts has the line that /proc/mounts would have for each path, or "" if it would be unmounted.
	mounts map[string]string
	// hasNewRules is set once a task has tried to change the firewall.
	hasNewRules bool
}

func newPending(scratch string, resolve func(string) string, reads *reads) *pending {
	return &pending{
		scratch: scratch, resolve: resolve, reads: reads,
		effects: map[string]*Effect{}, services: map[string]*service{}, settings: map[string][]int{}, mounts: map[string]string{},
	}
}

func withTasks(tasks []int, more ...int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(tasks, more))))
}

// add replaces what was known of the same thing, but for the tasks.
func (p *pending) add(e Effect) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := string(e.Kind) + " " + e.Name
	if earlier := p.effects[key]; earlier != nil {
		e.Tasks = withTasks(earlier.Tasks, e.Tasks...)
	}
	p.effects[key] = &e
}

func (p *pending) hasAny() bool { return len(p.list()) > 0 }

func (p *pending) list() (effects []Effect) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.effects {
		effects = append(effects, *e)
	}
	for name, s := range p.services {
		if action := s.netAction(); action != "" {
			effects = append(effects, Effect{Kind: KindService, Name: name, Action: action, Tasks: s.tasks})
		}
	}
	for path, tasks := range p.settings {
		old, wanted := words(path), words(p.standInFor(path))
		if old != wanted {
			effects = append(effects, Effect{Kind: KindSysctl, Name: settingName(path), Action: Change, Detail: old + " -> " + wanted, Tasks: tasks})
		}
	}
	return effects
}

// words returns a file's contents with single spaces.
func words(path string) string {
	data, _ := os.ReadFile(path) // some settings can only be written
	return strings.Join(strings.Fields(string(data)), " ")
}

func settingName(path string) string {
	return strings.NewReplacer("/", ".", ".", "/").Replace(strings.TrimPrefix(path, "/proc/sys/"))
}

func (p *pending) standInFor(path string) string {
	return filepath.Join(p.scratch, "setting"+strings.ReplaceAll(path, "/", "|"))
}

// setting returns the file that stands in for a kernel setting, or "" if the real one will do.
func (p *pending) setting(path string, writes bool, tasks []int) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, isKnown := p.settings[path]; !isKnown && writes {
		p.reads.note(path)
		_ = os.WriteFile(p.standInFor(path), []byte(words(path)+"\n"), 0o600) // opening it reports that
	} else if !isKnown {
		return ""
	}
	if writes {
		p.settings[path] = withTasks(p.settings[path], tasks...)
	}
	return p.standInFor(path)
}

func hasStandIn(program string) bool {
	return isRebootProgram(program) ||
		slices.Contains([]string{"systemctl", "mount", "umount", "modprobe", "iptables", "ip6tables", "hostnamectl", "timedatectl"}, program)
}

// standIn answers for a program that a worker would run itself, unless the command line is not fully understood.
// That one then runs in the shadow, which notes what it lacks.
func (p *pending) standIn(ctx context.Context, argv []string, tasks []int, isRoot bool) (result process.Result, hasAnswer bool) {
	switch program, arguments := filepath.Base(argv[0]), argv[1:]; {
	case program == "systemctl":
		return p.systemctl(ctx, argv, tasks, isRoot)
	case program == "hostnamectl" || program == "timedatectl":
		if onlyHas(arguments, "status", "show", "--static", "--transient", "--pretty") && len(arguments) > 0 {
			return onHost(ctx, argv), true
		}
	case !isRoot:
	case isRebootProgram(program) && (program == "reboot" || slices.Contains(arguments, "-r")):
		p.add(Effect{Kind: KindReboot, Action: "reboot", Tasks: tasks})
		return result, true
	case program == "mount" || program == "umount":
		return result, p.mount(program, arguments, tasks)
	case program == "modprobe":
		return p.modprobe(ctx, arguments, tasks)
	case program == "iptables" || program == "ip6tables":
		return p.iptables(ctx, argv)
	}
	return result, false
}

func onlyHas(words []string, allowed ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(allowed, word) })
}

// onHost runs the host's own program of that name, for a command line that is known only to read.
func onHost(ctx context.Context, argv []string) process.Result {
	ran, err := tool.Ask(ctx, tool.InEnglish(process.Environment{Dir: "/"}), filepath.Base(argv[0]), argv[1:]...)
	if err != nil {
		return process.Result{Code: 127, Stderr: err.Error()}
	}
	return ran
}

// iptables lets rules be looked at, until a task would have changed one.
func (p *pending) iptables(ctx context.Context, argv []string) (process.Result, bool) {
	words := slices.Clone(argv[1:])
	if len(words) > 1 && words[0] == "-t" {
		words = words[2:]
	}
	// -Z would reset the counters, even beside -L.
	looks := len(words) > 0 && slices.Contains([]string{"-C", "-L", "-S", "--version"}, words[0]) &&
		!slices.ContainsFunc(words, func(word string) bool {
			return strings.HasPrefix(word, "--z") || (word != "" && word[0] == '-' && strings.Contains(word, "Z"))
		})
	p.mu.Lock()
	p.hasNewRules = p.hasNewRules || !looks
	isCurrent := !p.hasNewRules
	p.mu.Unlock()
	if !isCurrent {
		return process.Result{}, false
	}
	return onHost(ctx, argv), true
}

func (p *pending) modprobe(ctx context.Context, arguments []string, tasks []int) (process.Result, bool) {
	action := Add
	if len(arguments) == 2 && arguments[0] == "-r" {
		action, arguments = Remove, arguments[1:]
	}
	if len(arguments) == 0 || slices.ContainsFunc(arguments, func(word string) bool { return strings.HasPrefix(word, "-") }) {
		return process.Result{}, false
	}
	// A module that the host lacks may have come with a package, so only the shadow can tell.
	if trial := onHost(ctx, []string{"modprobe", "--dry-run", "--", arguments[0]}); trial.Code != 0 {
		return process.Result{}, false
	}
	name := strings.ReplaceAll(arguments[0], "-", "_")
	if existsOnHost("/sys/module/"+name) != (action == Add) {
		p.add(Effect{Kind: KindModule, Name: name, Action: action, Tasks: tasks})
	}
	return process.Result{}, true
}

// moduleTable is /proc/modules.
func (p *pending) moduleTable() string {
	real, _ := os.ReadFile("/proc/modules") // a kernel without modules has none
	lines := slices.Collect(strings.Lines(string(real)))
	for _, e := range p.list() {
		if e.Kind == KindModule && e.Action == Add {
			lines = append(lines, e.Name+" 0 0 - Live 0x0\n")
		} else if e.Kind == KindModule {
			lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, e.Name+" ") })
		}
	}
	return strings.Join(lines, "")
}

// mount understands the command lines that name one mount point last.
func (p *pending) mount(program string, arguments []string, tasks []int) (isUnderstood bool) {
	options, operands := map[string]string{"-t": "auto", "-o": "defaults", "-T": ""}, []string(nil)
	for i := 0; i < len(arguments); i++ {
		if _, isOption := options[arguments[i]]; isOption && i+1 < len(arguments) {
			options[arguments[i]] = arguments[i+1]
			i++
		} else if operands = append(operands, arguments[i]); strings.HasPrefix(arguments[i], "-") {
			return false
		}
	}
	if len(operands) == 0 || len(operands) > 2 {
		return false
	}
	path := p.resolve(operands[len(operands)-1])
	if path == "" || isBelow(path, "/dev") {
		return false
	}
	effect := Effect{Kind: KindMount, Name: path, Action: Add, Tasks: tasks}
	line := strings.Join([]string{operands[0], strings.ReplaceAll(path, " ", `\040`), options["-t"], options["-o"], "0 0\n"}, " ")
	switch {
	case program == "umount":
		effect.Action, line = Remove, ""
	case strings.HasPrefix(options["-o"], "remount"):
		effect.Action, effect.Detail = Change, options["-o"]
		p.add(effect)
		return true
	case len(operands) == 2:
		effect.Detail = operands[0]
	}
	p.add(effect)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mounts[path] = line
	return true
}

// hides reports whether a path is on a file system that would have been mounted or unmounted.
func (p *pending) hides(path string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return isBelowAny(filepath.Dir(path), slices.Collect(maps.Keys(p.mounts))...)
}

// mountTable is the host's /proc/mounts or its mountinfo, rather than the shadow's own.
func (p *pending) mountTable(isMountInfo bool) string {
	file, pathField := "/proc/self/mounts", 1
	if isMountInfo {
		file, pathField = "/proc/self/mountinfo", 4
	}
	real, _ := os.ReadFile(file) // the keeper has read it
	lines := slices.Collect(strings.Lines(string(real)))
	p.mu.Lock()
	defer p.mu.Unlock()
	for path, line := range p.mounts {
		lines = slices.DeleteFunc(lines, func(old string) bool { return strings.Fields(old)[pathField] == strings.ReplaceAll(path, " ", `\040`) })
		if f := strings.Fields(line); isMountInfo && len(f) >= 4 {
			line = fmt.Sprintf("0 1 0:0 / %s %s - %s %s %s\n", f[1], f[3], f[2], f[0], f[3])
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "")
}
