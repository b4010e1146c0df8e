package master

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/host/grains"
	"github.com/slipway-project/slipway/internal/recordedtest"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/salt"
	onhost "github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// counter stands for agents whose one grain says how often grains have been asked for.
// Any other request loses the connection.
type counter struct {
	Agents
	asked atomic.Int64
	// own is the configuration of the host's minion.
	own *value.Dict
}

func (c *counter) Call(_ context.Context, _ engine.Route, r *wire.Request) (*value.Dict, error) {
	if r.Op == onhost.FunctionOp+onhost.OwnSettings {
		return value.DictOf("value", c.own.Copy()), nil
	}
	if r.Op == onhost.FunctionOp+onhost.TakeTurn {
		return value.DictOf("value", r.Args.GetDict("keywords").Get("holder")), nil
	}
	if r.Op != grains.Op {
		return nil, &remote.UnreachableError{Host: "one", Cause: os.ErrClosed}
	}
	return value.DictOf("asked", c.asked.Add(1)), nil
}

func newMaster(t *testing.T) (*Master, *counter) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"pillar/top.sls": "base: {'*': [copy]}", "pillar/copy.sls": "copied: {{ grains.asked }}", "secret.sls": "hidden: test.nop",
		"states/a.sls": "before: test.succeed_with_changes\nreboot: cmd.run\nafter: test.nop",
	} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	agents := &counter{}
	host := Host{Name: "one", Route: func() (engine.Route, error) { return engine.Route{}, nil }}
	settings := Settings{Files: salt.BaseRoots(dir + "/states"), Pillar: salt.BaseRoots(dir + "/pillar")}
	return New([]Host{host}, agents, settings), agents
}

func run(t *testing.T, m *Master, line string) (string, int) {
	var out strings.Builder
	words := strings.Fields(line)
	code := m.Run(t.Context(), Invocation{Program: words[0], Args: words[1:], Host: "one", Restricted: true, Stdout: &out, Stderr: &out})
	return out.String(), code
}

func TestGrainsAndPillarAreKeptUntilRefreshed(t *testing.T) {
	m, agents := newMaster(t)
	if run(t, m, "salt -C o*e --preview-target"); agents.asked.Load() != 0 {
		t.Error("a target by name asked for grains")
	}
	for _, want := range []string{"one: 1\n", "one: 2\n"} {
		var commands sync.WaitGroup
		for range 8 {
			commands.Go(func() {
				if got, code := run(t, m, "salt -G asked:* pillar.get copied --out=txt"); got != want || code != 0 {
					t.Errorf("got %q and %d, want %q", got, code, want)
				}
			})
		}
		commands.Wait()
		if got, code := run(t, m, "salt-call saltutil.refresh_pillar"); code != 0 {
			t.Fatal(got)
		}
	}
}

func TestLostHostShowsWhatHadRun(t *testing.T) {
	m, _ := newMaster(t)
	got, code := run(t, m, "salt one state.sls a")
	if code != exitFailed || !strings.Contains(got, "one:\n    "+notConnected) || !strings.Contains(got, "Name: before") || strings.Contains(got, "Name: after") {
		t.Errorf("got %d and:\n%s", code, got)
	}
}

func TestRestrictedCommandsKeepOffTheController(t *testing.T) {
	m, _ := newMaster(t)
	for line, want := range map[string]string{
		"salt -c /etc one test.ping":                        "-c is not supported",
		"salt one test.ping --config-dir=/etc":              "--config-dir is not supported",
		"salt one test.ping --out-file=x":                   "--out-file is not supported",
		"salt one test.ping --log-file x":                   "--log-file is not supported",
		"salt-ssh --roster-file=x one test.ping":            "--roster-file is not supported",
		"salt-call --file-root=/ state.sls a":               "--file-root is not supported",
		"salt-call --pillar-root=/ pillar.items":            "--pillar-root is not supported",
		"salt-call --module-dirs=x test.ping":               "--module-dirs is not supported",
		"salt-call --id=other pillar.items":                 "--id is not supported",
		"salt-call state.sls a localconfig=x":               "localconfig= is refused",
		"salt one test.ping,state.sls , a localconfig=x":    "localconfig= is refused",
		"salt-call state.top ../secret.sls":                 "must be within the roots",
		"salt-call state.show_sls ../secret":                "No matching sls",
		"salt-call state.show_sls secret saltenv=../":       "No matching s",
		"salt-call state.template /etc/passwd":              "only on the command line",
		"salt-run jobs.list_jobs":                           "does not stand in",
		"salt one state.high {x:{test:[nop]}} cache_name=x": "cache_name= is refused",
	} {
		if got, code := run(t, m, line); code == 0 || !strings.Contains(got, want) {
			t.Errorf("%s: got %d and %q, want a failure with %q", line, code, got, want)
		}
	}
}

func TestArgumentsAreReadAsSaltReadsThem(t *testing.T) {
	recordedtest.Check(t, "testdata/arguments.json", func(word string) (string, error) {
		call := ParseCall("test.arg", []string{word}, nil)
		return value.Repr(value.Tuple{value.NewList(call.Args...), call.Keywords}), nil
	})
}

func TestAHostsOwnConfigurationCounts(t *testing.T) {
	own := value.DictOf("backup_mode", "minion", "site", "north", "renderer", "py", "grains", value.DictOf("rack", "r1"))
	for line, want := range map[string]string{
		"salt one config.get backup_mode": "minion", "salt-ssh one config.get backup_mode": "minion",
		"salt one config.get site": "north", "salt-ssh one config.get site none": "none",
		"salt one config.get renderer": "jinja|yaml", "salt one grains.get rack": "r1",
	} {
		m, agents := newMaster(t)
		agents.own = own
		if got, _ := run(t, m, line+" --out=txt"); got != "one: "+want+"\n" {
			t.Errorf("%s gave %q, want %s", line, got, want)
		}
	}
	m, agents := newMaster(t)
	agents.own = value.DictOf("state_aggregate", true)
	got, code := run(t, m, "salt one state.sls a")
	if code == 0 || !strings.Contains(got, "'state_aggregate', in the host's /etc/salt/minion") {
		t.Errorf("a setting that is not supported gave %q", got)
	}
}
