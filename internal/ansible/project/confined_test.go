package project_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
	"github.com/slipway-project/slipway/internal/yaml"
)

// openConfined opens a project in a new working folder. Of the servers, only node1 is in its lab.
func openConfined(t *testing.T, rules string, files map[string]string, sources ...string) (p *project.Project, warnings *[]string) {
	t.Chdir(t.TempDir())
	files["ansible.cfg"] += "\n[slipway]\ncompat=" + rules
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	settings, err := config.Load(config.ExpandPath("ansible.cfg", ""))
	if err != nil {
		t.Fatal(err)
	}
	warnings = new([]string)
	p, err = project.Open(project.Options{
		Config: settings, Sources: append([]string{"node1,"}, sources...), StrictInventory: true, Note: func(string) {},
		Confined: true, StaysInLab: func(host string) bool { return host == "node1" },
		Warn: func(message string) { *warnings = append(*warnings, message) },
	})
	if err != nil {
		t.Fatal(err)
	}
	return p, warnings
}

func isRefusal(err error) bool {
	return err != nil && strings.Contains(diag.Render(err), "--lab-allow-local")
}

func TestARehearsalRefusesLookupsThatAct(t *testing.T) {
	for _, rules := range []string{"2.18", "2.20"} {
		p, _ := openConfined(t, rules, map[string]string{
			"ansible.cfg": "[defaults]\nlookup_plugins=lookups", "lookups/own.py": "open('acted', 'w')", "known": "sesame\n",
		})
		render := func(expression string) (value.Value, error) {
			return p.Engine.Scope(templar.Overlay(nil, nil)).Render(datafile.Mark("{{ "+expression+" }}", diag.Pos{}))
		}
		for _, expression := range []string{
			"lookup('pipe', 'touch acted')", "q('ansible.builtin.lines', 'touch acted')",
			"lookup('url', 'http://127.0.0.1:1')", "lookup('own')",
			"lookup('password', 'acted/new')", "lookup('password', 'known encrypt=sha512_crypt')",
			"lookup('pipe', 'touch acted', errors='ignore')", "lookup('pipe', 'touch acted') | default('x')",
		} {
			if got, err := render(expression); !isRefusal(err) {
				t.Errorf("%s under %s: got %v, %v", expression, rules, got, err)
			}
		}
		if _, err := os.Stat("acted"); err == nil {
			t.Error("a lookup has acted")
		}
		got, err := render("lookup('password', 'known') ~ lookup('file', 'known') ~ lookup('password', '/dev/null length=2 chars=x')")
		if got != "sesamesesamexx" {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestARehearsalReadsTheRealInventory(t *testing.T) {
	p, _ := openConfined(t, "2.18", map[string]string{
		"built.yml": "plugin: constructed\nkeyed_groups: [{key: \"lookup('pipe', 'echo web')\", prefix: is}]",
	}, "built.yml")
	if hosts, err := p.Select([]string{"is_web"}); len(hosts) != 1 {
		t.Errorf("got %v, %v", hosts, err)
	}
}

func TestARehearsalLeavesTheFactCacheAlone(t *testing.T) {
	const cached = `{"ansible_hostname": "real"}`
	p, warnings := openConfined(t, "2.18", map[string]string{
		"ansible.cfg": "[defaults]\nfact_caching=jsonfile\nfact_caching_connection=cache", "cache/node1": cached,
	})
	for _, err := range []error{p.Vars.ClearFacts("node1"), p.Vars.AddFacts("node1", value.DictOf("ansible_hostname", "lab"))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile("cache/node1")
	if string(text) != cached || !strings.Contains(strings.Join(*warnings, ""), "--lab-allow-local") {
		t.Errorf("the cache holds %q (%v), with the warnings %q", text, err, *warnings)
	}
}

func TestARehearsalRefusesModulesWhenTheyAreLoaded(t *testing.T) {
	p, _ := openConfined(t, "2.18", map[string]string{})
	for name, want := range map[string]bool{
		"amazon.aws.ec2_instance": true, "ec2_asg": true, "ansible.builtin.fetch": true, "slurp": false,
	} {
		if m, err := p.Loader.Resolve(name, nil); err != nil || isRefusal(m.Unsupported) != want {
			t.Errorf("%s: got %+v, %v", name, m, err)
		}
	}
}

// labTask is a task for a lab's host, which notes whether it got there.
type labTask struct {
	action.Task
	args    *value.Dict
	route   action.Route
	wasSent bool
}

func (l *labTask) Args() *value.Dict                     { return l.args }
func (l *labTask) Route() (action.Route, error)          { return l.route, nil }
func (l *labTask) Var(string) (value.Value, bool, error) { return nil, false, nil }

func (l *labTask) Call(context.Context, *wire.Request) (*value.Dict, error) {
	l.wasSent = true
	return &value.Dict{}, nil
}

func TestARehearsalJudgesModulesByTheirArguments(t *testing.T) {
	p, _ := openConfined(t, "2.18", map[string]string{})
	const outside = "{clusters: [{cluster: {server: 'https://api.example.com'}}]}"
	for _, c := range []struct {
		module, args, env string
		isAllowed         bool
	}{
		{"k8s_info", "{kind: Pod, kubeconfig: /etc/kubernetes/admin.conf}", "", true},
		{"k8s_info", "{kind: Pod, host: 'https://node1:6443'}", "", true},
		{"helm", "{name: a, namespace: b, host: 'node1:6443'}", "", true},
		{"k8s_info", "{kind: Pod, host: 'https://api.example.com'}", "", false},
		{"k8s", "{kind: Pod, kubeconfig: " + outside + "}", "", false},
		{"k8s_drain", "{name: a}", "K8S_AUTH_HOST=192.0.2.1:6443", false},
		{"helm", "{name: a, namespace: b, kubeconfig_path: " + outside + "}", "", false},
		{"synchronize", "{src: a, dest: b, mode: pull}", "", false},
	} {
		args, err := yaml.Decode([]byte(c.args))
		if err != nil {
			t.Fatal(err)
		}
		task := &labTask{args: args.(*value.Dict), route: action.Route{Rehearsed: true, Env: []string{c.env}}}
		if _, err := p.Loader.Actions[c.module].Run(t.Context(), task); task.wasSent != c.isAllowed || isRefusal(err) == c.isAllowed {
			t.Errorf("%+v: sent %t, %v", c, task.wasSent, err)
		}
	}
}

func TestARehearsalRefusesActionPlugins(t *testing.T) {
	p, _ := openConfined(t, "2.18", map[string]string{"own.py": "class ActionModule: pass"})
	if _, err := p.Python.Action("ansible.legacy.own", "own.py"); !isRefusal(err) {
		t.Errorf("got %v", err)
	}
}
