package salt

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

const runs = 5

// minion is a program with a scratch folder of its own, below which the states write.
type minion struct {
	*testing.B
	name    string
	argv    []string
	scratch string
}

func newMinion(b *testing.B, name string, argv ...string) *minion {
	m := &minion{B: b, name: name, argv: argv, scratch: b.TempDir()}
	example, err := filepath.Abs("../../examples/salt-states")
	if err != nil {
		b.Fatal(err)
	}
	me, err := user.Current()
	if err != nil {
		b.Fatal(err)
	}
	// Salt is spared its slowest grain, which looks up every address in DNS.
	config := fmt.Sprintf("id: bench\nuser: %s\nroot_dir: %s/root\nfile_client: local\nenable_fqdns_grains: false\n"+
		"file_roots: {base: [%s/states]}\npillar_roots: {base: [%[3]s/pillar]}\n", me.Username, m.scratch, example)
	if err := os.WriteFile(m.scratch+"/minion", []byte(config), 0o644); err != nil {
		b.Fatal(err)
	}
	return m
}

// pass is one run: how long it took, and what became of each state, in their order.
type pass struct {
	took    time.Duration
	states  []string
	changed int
}

func (m *minion) apply() (p pass) {
	var complaints strings.Builder
	command := exec.Command(m.argv[0], append(m.argv[1:], "-c", m.scratch, "--out=json", "state.sls", "app,proxy", "pillar={prefix: "+m.scratch+"/site}")...)
	command.Env = append(os.Environ(), "XDG_STATE_HOME="+m.scratch, "XDG_CONFIG_HOME="+m.scratch)
	command.Stderr = &complaints
	start := time.Now()
	text, err := command.Output()
	p.took = time.Since(start)
	var report struct {
		Local map[string]struct {
			Result  bool
			Changes map[string]any
			Number  int `json:"__run_num__"`
		}
	}
	if err != nil || json.Unmarshal([]byte(strings.ReplaceAll(string(text), m.scratch, "")), &report) != nil || len(report.Local) == 0 {
		m.Fatalf("%s: %v\n%s%s", m.name, err, text, &complaints)
	}
	for tag, state := range report.Local {
		p.states = append(p.states, fmt.Sprintf("%03d %s succeeded=%t changed=%t", state.Number, tag, state.Result, len(state.Changes) > 0))
		if len(state.Changes) > 0 {
			p.changed++
		}
	}
	slices.Sort(p.states)
	return p
}

// converge returns the first run, and the one with the median time of those that follow.
func (m *minion) converge() (first, converged pass) {
	first = m.apply()
	var passes []pass
	for range runs {
		if passes = append(passes, m.apply()); passes[len(passes)-1].changed > 0 {
			m.Fatalf("%s has not converged:\n%s", m.name, strings.Join(passes[len(passes)-1].states, "\n"))
		}
	}
	slices.SortFunc(passes, func(x, y pass) int { return int(x.took - y.took) })
	return first, passes[runs/2]
}

// files lists the mode and the content or target of all that the states made.
func (m *minion) files() []string {
	found, site := map[string]bool{}, os.DirFS(m.scratch+"/site")
	err := fs.WalkDir(site, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		content, _ := fs.ReadFile(site, path) // a folder has neither
		target, _ := fs.ReadLink(site, path)
		if err == nil {
			found[fmt.Sprintf("%s %s %q %q", path, info.Mode(), content, target)] = true
		}
		return err
	})
	if err != nil {
		m.Fatal(err)
	}
	return slices.Sorted(maps.Keys(found))
}

func mustAgree(b *testing.B, what string, theirs, ours []string) {
	if !slices.Equal(theirs, ours) {
		b.Fatalf("%s differ.\nSalt:\n%s\nSlipway:\n%s", what, strings.Join(theirs, "\n"), strings.Join(ours, "\n"))
	}
}

func BenchmarkConverged(b *testing.B) {
	ours := newMinion(b, "slipway salt-call", "../../bin/slipway", "salt-call")
	first, converged := ours.converge()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nCommand\tstates\tfirst run\tconverged\tSalt's to that")
	ratio := "set BENCH_SALT"
	row := func(name string, first, converged pass, ratio string) {
		fmt.Fprintf(table, "%s\t%d\t%.3f s\t%.3f s\t%s\n", name, len(converged.states), first.took.Seconds(), converged.took.Seconds(), ratio)
	}
	if program := os.Getenv("BENCH_SALT"); program != "" {
		theirs := newMinion(b, "salt-call", program)
		theirFirst, theirConverged := theirs.converge()
		mustAgree(b, "The first runs", theirFirst.states, first.states)
		mustAgree(b, "The converged runs", theirConverged.states, converged.states)
		mustAgree(b, "The files", theirs.files(), ours.files())
		row(theirs.name, theirFirst, theirConverged, "1")
		ratio = fmt.Sprintf("%.0f", float64(theirConverged.took)/float64(converged.took))
	}
	row(ours.name, first, converged, ratio)
	if err := table.Flush(); err != nil {
		b.Fatal(err)
	}
}
