//go:build lab

package checktest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/salt/states"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// testCase is a line of modules.txt or states.txt.
type testCase struct {
	name, yaml string
	// onlyReads is set by a leading "= ", for what can make no change and so predicts none.
	onlyReads bool
}

func readCases(t *testing.T, path string) (cases []testCase) {
	text, err := os.ReadFile(path)
	must(t, err)
	for line := range strings.Lines(string(text)) {
		line, onlyReads := strings.CutPrefix(strings.TrimSpace(line), "= ")
		if name, _, found := strings.Cut(line, ":"); found && line[0] != '#' {
			cases = append(cases, testCase{name, line, onlyReads})
		}
	}
	return cases
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryModuleAndStateHasACase(t *testing.T) {
	require := func(path, name string) {
		if !slices.ContainsFunc(readCases(t, path), func(c testCase) bool { return c.name == name }) {
			t.Errorf("%s has no case for %s", path, name)
		}
	}
	for _, a := range action.Builtin() {
		require("testdata/modules.txt", a.Name)
	}
	for name := range states.All(render.New()) {
		if !strings.HasPrefix(name, "test.") { // these never reach a host
			require("testdata/states.txt", name)
		}
	}
}

// fixture is a prepared host, which sees dir as /cases.
type fixture struct {
	labtest.Lab
	dir string
}

func TestCheckModeChangesNothing(t *testing.T) {
	f := fixture{dir: t.TempDir()}
	must(t, os.CopyFS(f.dir, os.DirFS("testdata")))
	f.command(t, ".", "go", "build", "-tags", "noaws", "-o", f.dir+"/slipway", "../../../../cmd/slipway")
	packages := strings.Fields("cron dbus git gnupg hello iptables procps python3-pip rsync subversion tzdata ufw")
	f.Lab = labtest.Up(t, 1, lab.Settings{Python: true, Packages: packages, Shares: []lab.Share{{Source: f.dir, Target: "/cases"}}})
	f.Run(t, "node1", "sh -e /cases/prepare.sh")
	must(t, os.WriteFile(f.dir+"/hosts", f.command(t, f.dir, "./slipway", "lab", "inventory", "-n", f.Name), 0o644))
	f.command(t, f.dir, "./slipway", "play", "-i", "hosts", "-e", "ansible_user=root", "place_agent.yml")

	for name, run := range map[string]func(*testing.T){"modules": f.checkModules, "states": f.checkStates} {
		t.Run(name, func(t *testing.T) {
			if diff := f.changesMadeBy(t, func() { run(t) }); diff != "" {
				t.Errorf("check mode changed the host:\n%s", diff)
			}
		})
	}
	t.Run("the snapshot sees each kind of change", func(t *testing.T) {
		const changes = "touch /srv/text; dpkg -r demo; systemctl restart running; umount /srv/mounted; " +
			"iptables -N SEEN; useradd seen; sysctl -q net.ipv4.ip_default_ttl=99; hostname seen; apk add seen || true"
		diff := f.changesMadeBy(t, func() { f.Run(t, "node1", changes) })
		signs := "+/srv/text|-package demo|+InvocationID|-mount /srv/mounted|+:SEEN|+seen:x|+net.ipv4.ip_default_ttl|+host seen|+stand-in apk"
		for sign := range strings.SplitSeq(signs, "|") {
			if !strings.Contains(diff, "\n"+sign) {
				t.Errorf("no %s in:\n%s", sign, diff)
			}
		}
	})
}

func (f fixture) command(t *testing.T, dir string, argv ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "SLIPWAY_NO_RECORD=1")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", argv, err, output)
	}
	return output
}

func (f fixture) changesMadeBy(t *testing.T, do func()) string {
	before := f.Run(t, "node1", "sh -e /cases/snapshot.sh")
	do()
	after := f.Run(t, "node1", "sh -e /cases/snapshot.sh")
	diff, err := udiff.ToUnified("before", "after", before, udiff.Lines(before, after), 0)
	must(t, err)
	return diff
}

func (f fixture) checkModules(t *testing.T) {
	cases := readCases(t, "testdata/modules.txt")
	playbook, names := "- hosts: all\n  gather_facts: false\n  ignore_errors: true\n  tasks:\n", ""
	for i, c := range cases {
		playbook += fmt.Sprintf("  - {register: r%d, %s}\n", i, c.yaml)
		names += fmt.Sprintf("r%d,", i)
	}
	playbook += "  - {delegate_to: localhost, check_mode: false, copy: {dest: ./results, content: '{{ [" + names + "] | to_json }} '}}\n"
	must(t, os.WriteFile(f.dir+"/play.yml", []byte(playbook), 0o644))
	server := startAPIServer(t, f.Address(f.Hosts[0]))
	f.command(t, f.dir, "./slipway", "play", "-i", "hosts", "-e", "ansible_user=root server="+server, "--check", "--diff", "play.yml",
		"--compat", "2.20") // under the rules of 2.18, assemble is skipped
	if fetched, _ := filepath.Glob(f.dir + "/fetched*"); fetched != nil {
		t.Errorf("check mode wrote %s on the controller", fetched)
	}

	data, err := os.ReadFile(f.dir + "/results")
	must(t, err)
	var results []map[string]any
	must(t, json.Unmarshal(data, &results))
	predicts := map[string]bool{}
	for _, a := range action.Builtin() {
		predicts[a.Name] = a.CheckMode
	}
	for i, c := range cases {
		result, skips := results[i], !predicts[c.name]
		if result["failed"] == true || (result["skipped"] == true) != skips || (result["changed"] == true) != (!skips && !c.onlyReads) {
			t.Errorf("%s\ngave %v", c.yaml, result)
		}
	}
}

func (f fixture) checkStates(t *testing.T) {
	cases := readCases(t, "testdata/states.txt")
	sls := "trigger: test.succeed_with_changes\n"
	for i, c := range cases {
		sls += fmt.Sprintf("case%d: {%s}\n", i, c.yaml)
	}
	must(t, os.WriteFile(f.dir+"/all.sls", []byte(sls), 0o644))
	_, output := f.Try(t, "node1", "SLIPWAY_NO_RECORD=1 /opt/shims/salt-call --local --file-root /cases --out json state.sls all test=True")
	var reply struct{ Local map[string]map[string]any }
	if err := json.Unmarshal([]byte(output), &reply); err != nil {
		t.Fatalf("%v in:\n%s", err, output)
	}
	results := map[any]map[string]any{}
	for _, result := range reply.Local {
		results[result["__id__"]] = result
	}
	for i, c := range cases {
		var want any // a result of None is Salt's prediction of a change
		if c.onlyReads {
			want = true
		}
		if result := results[fmt.Sprint("case", i)]; result == nil || result["result"] != want {
			t.Errorf("%s\ngave %v", c.yaml, result)
		}
	}
}
