package output

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// minimal is the default output of ad hoc commands, and oneline that of their -o.
type (
	minimal struct{ screen }
	oneline struct{ screen }
)

// wholeResult returns the result that e is, unless it is only an item of one.
func wholeResult(e event.Event) (*event.Result, bool) {
	r, ok := e.(*event.Result)
	return r, ok && !r.IsItem
}

func caption(r *event.Result) string {
	switch {
	case r.Status == event.Failed:
		return "FAILED"
	case r.Changed && r.Module != "debug":
		return "CHANGED"
	}
	return "SUCCESS"
}

// isCommandOutput reports whether a result is best shown as its command's own output.
func isCommandOutput(r *event.Result) bool {
	return (r.Module == "command" || r.Module == "shell" || r.Module == "raw") && !r.Data.Has("ansible_job_id") && !r.NoLog
}

func exitCode(r *event.Result) string {
	if rc, ok := r.Data.Find("rc"); ok {
		return value.Str(rc)
	}
	return "-1"
}

func (m minimal) Emit(e event.Event) {
	r, ok := wholeResult(e)
	if !ok {
		return
	}
	m.warn(r)
	m.diff(r)
	switch {
	case r.Status == event.Skipped:
		m.Print(colorOf(r), r.Host+" | SKIPPED")
	case r.Status == event.Unreachable:
		m.Print(colorOf(r), r.Host+" | UNREACHABLE! => "+m.dump(r, true))
	case isCommandOutput(r):
		m.Print(colorOf(r), fmt.Sprintf("%s | %s | rc=%s >>\n%s%s%s\n", r.Host, caption(r), exitCode(r),
			r.Data.GetString("stdout"), r.Data.GetString("stderr"), r.Data.GetString("msg")))
	case r.Status == event.Failed:
		m.Print(colorOf(r), r.Host+" | FAILED! => "+m.dump(r, true))
	default:
		m.Print(colorOf(r), r.Host+" | "+caption(r)+" => "+m.dump(r, true))
	}
	m.explain(r)
}

func (o oneline) Emit(e event.Event) {
	r, ok := wholeResult(e)
	if !ok {
		return
	}
	flat := func(key string) string {
		return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(r.Data.GetString(key))
	}
	data, _ := pyjson.Encode(o.shown(r), pyjson.Options{Multiline: true, SortKeys: true, KeepUnicode: true, Default: pyjson.AsText})
	line := fmt.Sprintf("%s | %s => %s", r.Host, strings.Replace(caption(r), "FAILED", "FAILED!", 1), strings.ReplaceAll(data, "\n", ""))
	switch {
	case r.Status == event.Skipped:
		line = r.Host + " | SKIPPED"
	case r.Status == event.Unreachable:
		line = r.Host + " | UNREACHABLE!: " + flat("msg")
	case isCommandOutput(r):
		line = fmt.Sprintf("%s | %s | rc=%s | (stdout) %s", r.Host, caption(r), exitCode(r), flat("stdout"))
		if flat("stderr") != "" {
			line += " (stderr) " + flat("stderr")
		}
	}
	o.Print(colorOf(r), line)
}

// WithTree adds to an output the writing of each host's result to a file in dir.
func WithTree(sink event.Sink, console *ui.Console, dir string) event.Sink {
	return sinks{sink, tree{screen{Console: console}, dir}}
}

type tree struct {
	screen
	dir string
}

func (t tree) Emit(e event.Event) {
	if r, ok := wholeResult(e); ok && r.Status != event.Skipped {
		err := os.MkdirAll(t.dir, 0o755)
		if err == nil {
			err = atomicfile.Write(filepath.Join(t.dir, strings.ReplaceAll(r.Host, "/", "_")), []byte(t.dump(r, false)), 0o644)
		}
		if err != nil {
			t.Lose("the result of "+r.Host, err)
		}
	}
}
