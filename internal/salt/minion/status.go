package minion

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// LocalTime is the controller's way to have an instant, or the present, in the host's time zone. It gives RFC 3339.
const LocalTime = "status._local_time"

// statusFunctions tell how a host is doing.
func statusFunctions() map[string]function {
	return map[string]function{
		"status.uptime":  with("", uptime),
		"status.loadavg": with("", loadAverage),
		"status.meminfo": with("", memory),
		"status.nproc": with("", func(c *call) (value.Value, error) {
			return value.From(facts.Host{Env: c.env}.Processors().Usable), nil
		}),
		"status.version": with("", func(*call) (value.Value, error) { return facts.Host{}.Read("/proc/version"), nil }),
		"status.time": with("format?", func(c *call) (value.Value, error) {
			return value.Time{At: time.Now()}.Strftime(c.textOr("format", "%A, %d. %B %Y %I:%M%p")), nil
		}),
		"status.cpuinfo":   with("", processorDetails),
		"status.vmstats":   with("", memoryCounters),
		"status.diskusage": with("*", spaceByMount),
		"status.procs":     with("", processes),
		"status.pid":       with("sig", processIDs),
		LocalTime: with("microseconds?", func(c *call) (value.Value, error) {
			at := time.Now()
			if given, isGiven := value.AsInt(c.args.Get("microseconds")); isGiven {
				at = time.UnixMicro(given)
			}
			return at.Format(time.RFC3339Nano), nil
		}),
	}
}

func uptime(c *call) (value.Value, error) {
	whole, _, _ := strings.Cut(facts.Host{}.Read("/proc/uptime"), ".")
	seconds, err := strconv.Atoi(whole)
	if err != nil {
		return nil, fmt.Errorf("/proc/uptime cannot be read: %w", err)
	}
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	since := time.Now().UTC().Add(-time.Duration(seconds) * time.Second)
	about := value.DictOf("seconds", seconds, "since_iso", since.Format("2006-01-02T15:04:05.000000"), "since_t", since.Unix(),
		"days", seconds/day, "time", fmt.Sprintf("%d:%d", seconds%day/hour, seconds%hour/minute))
	if who, err := tool.Read(c.ctx, c.env, "who", "-s"); err == nil {
		about.Set("users", max(1, strings.Count(who.Stdout, "\n"))) // Salt counts nobody as one
	}
	return about, nil
}

func loadAverage(*call) (value.Value, error) {
	var one, five, fifteen float64
	_, err := fmt.Sscan(facts.Host{}.Read("/proc/loadavg"), &one, &five, &fifteen)
	return value.DictOf("1-min", one, "5-min", five, "15-min", fifteen), err
}

func memory(*call) (value.Value, error) {
	all := &value.Dict{}
	for name, amount := range facts.Pairs(facts.Host{}.Read("/proc/meminfo"), ":") {
		number, unit, hasUnit := strings.Cut(amount, " ")
		all.Set(name, pick(hasUnit, value.DictOf("value", number, "unit", unit), value.DictOf("value", number)))
	}
	return all, nil
}

// processorDetails describes the last processor.
func processorDetails(*call) (value.Value, error) {
	all := &value.Dict{}
	for name, text := range facts.Pairs(facts.Host{}.Read("/proc/cpuinfo"), ":") {
		text, _, _ = strings.Cut(text, ":")
		all.Set(name, pick[value.Value](name == "flags", value.StringList(strings.Fields(text)), text))
	}
	return all, nil
}

func memoryCounters(*call) (value.Value, error) {
	all := &value.Dict{}
	for name, text := range facts.Pairs(facts.Host{}.Read("/proc/vmstat"), " ") {
		count, err := value.ToInt(text)
		if err != nil {
			return nil, err
		}
		all.Set(name, count)
	}
	return all, nil
}

// spaceByMount takes paths, and globs for the types of file systems.
func spaceByMount(c *call) (value.Value, error) {
	wanted := pick(c.flag("*"), c.texts("*"), []string{"*"})
	paths := slices.DeleteFunc(slices.Clone(wanted), func(arg string) bool { return !strings.HasPrefix(arg, "/") })
	for line := range strings.Lines(facts.Host{}.Read("/proc/mounts")) {
		if words := strings.Fields(line); slices.ContainsFunc(wanted, func(glob string) bool { return pyre.Glob(glob, words[2]) }) {
			paths = append(paths, words[1])
		}
	}
	all := &value.Dict{}
	for _, path := range paths {
		var space unix.Statfs_t
		if err := unix.Statfs(path, &space); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		block := uint64(space.Bsize)
		all.Set(path, value.DictOf("available", int64(space.Bavail*block), "total", int64(space.Blocks*block)))
	}
	return all, nil
}

// processLines gives the whole line, the user, the ID and the command of each process.
func (c *call) processLines() ([][]string, error) {
	listed, err := tool.Read(c.ctx, tool.InEnglish(c.env), "ps", "-efHww")
	return regexp.MustCompile(`(?m)^(\S+) +(\d+)(?: +\S+){5} +(.*)$`).FindAllStringSubmatch(listed.Stdout, -1), err
}

func processes(c *call) (value.Value, error) {
	rows, err := c.processLines()
	all := &value.Dict{}
	for _, row := range rows {
		all.Set(row[2], value.DictOf("user", row[1], "cmd", strings.Join(strings.Fields(row[3]), " ")))
	}
	return all, err
}

// processIDs leaves out the command line that asks, which has the pattern in it.
func processIDs(c *call) (value.Value, error) {
	rows, err := c.processLines()
	var found []string
	for _, row := range rows {
		matches, err := search(c.text("sig"), 0, row[0])
		if err != nil {
			return nil, err
		}
		if matches && !strings.Contains(row[3], " status.pid ") {
			found = append(found, row[2])
		}
	}
	return strings.Join(found, "\n"), err
}
