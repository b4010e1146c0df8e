package shadow

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/wire"
)

// ledger follows a table of named things, such as the packages, from task to task.
type ledger struct {
	onHost, latest map[string]string
	tasks          map[string][]int
}

func newLedger(onHost map[string]string) *ledger {
	return &ledger{onHost: onHost, latest: onHost, tasks: map[string][]int{}}
}

func differingKeys(a, b map[string]string) []string {
	keys := slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return a[key] == b[key] })
}

// update puts the differences from the latest table down to a task, and reports whether there are any.
func (l *ledger) update(now map[string]string, task int) bool {
	changed := differingKeys(l.latest, now)
	for _, name := range changed {
		l.tasks[name] = withTasks(l.tasks[name], task)
	}
	l.latest = now
	return len(changed) > 0
}

// effects lists the differences from the host's table. describe completes each.
func (l *ledger) effects(describe func(e *Effect, old, now string)) (effects []Effect) {
	if l == nil {
		return nil
	}
	for _, name := range differingKeys(l.onHost, l.latest) {
		e := Effect{Name: name, Action: Change, Tasks: l.tasks[name]}
		if l.onHost[name] == "" {
			e.Action = Add
		} else if l.latest[name] == "" {
			e.Action = Remove
		}
		describe(&e, l.onHost[name], l.latest[name])
		effects = append(effects, e)
	}
	return effects
}

// takeStock finds out what a task has changed, and returns those paths.
func (s *shadow) takeStock(ctx context.Context, task int, meant []string) []string {
	l := s.layers
	l.mu.Lock()
	defer l.mu.Unlock()
	changed := l.scan(task, meant)
	touches := func(paths ...string) bool {
		return slices.ContainsFunc(changed, func(path string) bool { return isBelowAny(path, paths...) })
	}
	if touches("/var/lib/dpkg/status", "/var/lib/rpm", "/usr/lib/sysimage/rpm", "/lib/apk/db", "/var/lib/pacman/local") {
		if l.packages == nil {
			onHost, _ := packages.Versions(ctx, packages.Detect(packages.Host{})) // then they all count as new
			l.packages = newLedger(onHost)
		}
		var now map[string]string
		reply, err := s.answer(ctx, &wire.Request{Op: opPackages, Shadow: wire.Shadow{User: "root"}})
		if err == nil && json.Unmarshal([]byte(reply.GetString("versions")), &now) == nil && l.packages.update(now, task) {
			l.packagers[task] = true
		}
	}
	if touches("/etc/passwd", "/etc/shadow", "/etc/group") {
		if l.accounts == nil {
			l.accounts = newLedger(readAccounts(func(path string) string { return path }))
		}
		l.accounts.update(readAccounts(l.latestFile), task)
	}
	return changed
}

// latestFile returns where the agent can read a plain file as the shadow has it. It needs the lock.
func (l *layers) latestFile(path string) string {
	if e := l.entries[path]; e != nil {
		return e.upper
	}
	return path
}

// readAccounts returns the fields of each user and group, under its kind and name.
func readAccounts(locate func(path string) string) map[string]string {
	accounts := map[string]string{}
	for _, table := range [][2]string{{"/etc/passwd", "user "}, {"/etc/shadow", "user "}, {"/etc/group", "group "}} {
		if info, err := os.Lstat(locate(table[0])); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, _ := os.ReadFile(locate(table[0])) // root can read it
		for line := range strings.Lines(string(text)) {
			if name, fields, isEntry := strings.Cut(strings.TrimSpace(line), ":"); isEntry {
				accounts[table[1]+name] += fields + ":"
			}
		}
	}
	return accounts
}

func describePackage(e *Effect, old, now string) {
	e.Kind, e.Detail = KindPackage, old+now
	if e.Action == Change {
		e.Detail = old + " -> " + now
	}
}

// describeAccount names the fields that differ. It never shows a password's hash.
func describeAccount(e *Effect, old, now string) {
	kind, name, _ := strings.Cut(e.Name, " ")
	e.Kind, e.Name = Kind(kind), name
	labels := []string{"", "gid", "members"}
	if e.Kind == KindUser {
		labels = []string{"", "uid", "gid", "comment", "home", "shell", "password", "", "minimum age", "maximum age", "warning", "inactivity", "expiry"}
	}
	fields := func(text string) []string { return append(strings.Split(text, ":"), make([]string, len(labels))...) }
	var details []string
	for i, label := range labels {
		switch before, after := fields(old)[i], fields(now)[i]; {
		case label == "" || before == after || e.Action == Remove:
		case e.Action == Add && i <= 5:
			details = append(details, label+" "+after)
		case e.Action == Add:
		case label == "password":
			details = append(details, label)
		default:
			details = append(details, label+" '"+before+"' -> '"+after+"'")
		}
	}
	e.Detail = strings.Join(details, ", ")
}
