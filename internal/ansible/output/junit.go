package output

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// junit writes an XML file for each playbook, with a test case for each task and host.
// The JUNIT_ environment variables steer it as they do Ansible's.
type junit struct {
	screen
	suite junitSuite
	play  string
}

type junitCounts struct {
	Disabled int     `xml:"disabled,attr"`
	Errors   int     `xml:"errors,attr"`
	Failures int     `xml:"failures,attr"`
	Tests    int     `xml:"tests,attr"`
	Time     float64 `xml:"time,attr"`
}

type junitSuite struct {
	junitCounts
	Name    string      `xml:"name,attr"`
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    float64       `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
	Skipped string        `xml:"skipped,omitempty"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Output  string `xml:",chardata"`
}

func newJUnit(s screen) *junit { return &junit{screen: s} }

func junitFlag(name, fallback string) bool {
	return strings.EqualFold(cmp.Or(os.Getenv("JUNIT_"+name), fallback), "true")
}

func (j *junit) Emit(e event.Event) {
	switch e := e.(type) {
	case event.PlaybookStarted:
		name := filepath.Base(e.Playbook.Path)
		j.suite = junitSuite{Name: strings.TrimSuffix(name, filepath.Ext(name))}
	case event.PlayStarted:
		j.play = e.Name
	case *event.Result:
		task := e.Task.Task
		isSetup := task.Is("setup") || task.Is("gather_facts")
		wanted := strings.HasPrefix(e.Task.Label, os.Getenv("JUNIT_TEST_CASE_PREFIX")) || e.Status == event.Failed
		if !e.IsItem && wanted && (!isSetup || junitFlag("INCLUDE_SETUP_TASKS_IN_REPORT", "true")) {
			j.add(e)
		}
	case event.Finished:
		if err := j.write(); err != nil {
			j.Lose("the junit report", err)
		}
	}
}

func (j *junit) add(r *event.Result) {
	c := junitCase{Class: junitClass(r), Name: fmt.Sprintf("[%s] %s: %s", r.Host, j.play, r.Task.Label), Time: r.Elapsed.Seconds()}
	if !r.Task.NoLog && !junitFlag("HIDE_TASK_ARGUMENTS", "false") {
		var pairs []string
		for name, v := range r.Task.Task.Args.All() {
			pairs = append(pairs, value.Str(name)+"="+value.Str(v))
		}
		c.Name = strings.TrimSpace(c.Name + " " + strings.Join(pairs, ", "))
	}
	failed := r.Status == event.Unreachable || (r.Status == event.Failed && (!r.Ignored || junitFlag("FAIL_ON_IGNORE", "false"))) ||
		(r.Status == event.OK && r.Changed && junitFlag("FAIL_ON_CHANGE", "false"))
	if strings.Contains(r.Task.Label, "TOGGLE RESULT") && r.Status != event.Skipped {
		failed = !failed
	} else if strings.Contains(r.Task.Label, "EXPECTED FAILURE") {
		failed = false
	}
	switch dump := pyjson.Show(j.shown(r), 0); {
	case failed:
		c.Failure = &junitFailure{cmp.Or(r.Data.GetString("msg"), "rc="+exitCode(r)), "failure", dump}
		j.suite.Failures++
	case r.Status == event.Skipped:
		c.Skipped = cmp.Or(r.Data.GetString("skip_reason"), "skipped")
		j.suite.Skipped++
	default:
		c.Output = dump
	}
	j.suite.Tests, j.suite.Time, j.suite.Cases = j.suite.Tests+1, j.suite.Time+c.Time, append(j.suite.Cases, c)
}

func junitClass(r *event.Result) string {
	file := r.Task.Task.Pos.File
	if base := os.Getenv("JUNIT_TASK_RELATIVE_PATH"); base != "" {
		if relative, err := filepath.Rel(config.ExpandPath(base, ""), file); err == nil {
			file = relative
		}
	}
	if junitFlag("TASK_CLASS", "false") {
		return strings.TrimSuffix(file, filepath.Ext(file))
	}
	return fmt.Sprintf("%s:%d", file, r.Task.Task.Pos.Line)
}

func (j *junit) write() error {
	document, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suite junitSuite `xml:"testsuite"`
	}{junitCounts: j.suite.junitCounts, Suite: j.suite}, "", "\t")
	dir := config.ExpandPath(cmp.Or(os.Getenv("JUNIT_OUTPUT_DIR"), "~/.ansible.log"), "")
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%.6f.xml", j.suite.Name, float64(time.Now().UnixMicro())/1e6)
	return atomicfile.Write(filepath.Join(dir, name), append([]byte(xml.Header), append(document, '\n')...), 0o644)
}
