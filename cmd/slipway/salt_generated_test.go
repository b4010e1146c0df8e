package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// treesPerRun share one run of states, since Salt takes seconds to start. No tree knows of another.
const treesPerRun = 50

// TestGeneratedTreesAgainstSalt draws trees of states from a seed, and compares what Salt and Slipway make of them.
func TestGeneratedTreesAgainstSalt(t *testing.T) {
	peer := os.Getenv("SLIPWAY_PEER_SALT")
	if peer == "" {
		t.Skip("SLIPWAY_PEER_SALT names a salt-call to compare with")
	}
	seed, seedErr := strconv.ParseUint(cmp.Or(os.Getenv("SLIPWAY_SEED"), "1"), 10, 64)
	count, countErr := strconv.Atoi(cmp.Or(os.Getenv("SLIPWAY_TREES"), "100"))
	if err := cmp.Or(seedErr, countErr); err != nil {
		t.Fatal(err)
	}
	for first := 0; first < count; first += treesPerRun {
		t.Run(strconv.Itoa(first), func(t *testing.T) {
			t.Parallel()
			var trees []stateTree
			for n := first; n < min(count, first+treesPerRun); n++ {
				trees = append(trees, drawTree(rand.New(rand.NewPCG(seed, uint64(n))), fmt.Sprintf("t%d", n)))
			}
			isTest := first/treesPerRun%3 == 1
			want, got := runTrees(t, peer, trees, isTest), runTrees(t, "salt-call", trees, isTest)
			for _, tree := range trees {
				if want[tree.name] == "" || got[tree.name] != want[tree.name] {
					diff := udiff.Unified("Salt", "Slipway", want[tree.name], got[tree.name])
					t.Errorf("seed %d, test=%t, start: %s\n%s%s", seed, isTest, tree.start, tree.sls, diff)
				}
			}
		})
	}
}

// stateTree is some states, and the shell command that prepares their folder.
type stateTree struct{ name, start, sls string }

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// drawTree numbers its states so that each needs only earlier ones, and writes them in another order.
func drawTree(r *rand.Rand, name string) stateTree {
	tree := stateTree{name: name, start: oneOf(r,
		"true", "echo one >p", "printf 'one\\ntwo' >p; chmod 600 p", ": >p", "mkdir p", "mkdir p; echo one >p/f",
		"printf 'one\\r\\n' >p", "mkdir d; ln -s d p", "ln -s none p",
	)}
	count := 2 + r.IntN(5)
	functions, args := make([]string, count), make([][]string, count)
	reference := func(i int) string {
		module, _, _ := strings.Cut(functions[i], ".")
		return fmt.Sprintf(oneOf(r, "%s: %s_%d", "%s: %s_%d", "%[2]s_%[3]d"), module, name, i)
	}
	for i := range count {
		functions[i], args[i] = drawState(r, name, tree.start)
	}
	for i := 1; i < count; i++ {
		// A prereq on a state that other requisites may skip is a listed difference.
		if r.IntN(8) == 0 {
			args[i-1] = append(args[i-1], "prereq: ["+reference(i)+"]")
			continue
		}
		kinds := strings.Fields("require watch onchanges onfail listen require_any watch_any onchanges_any onfail_any")
		for _, k := range r.Perm(len(kinds))[:r.IntN(3)] {
			kind, targets := kinds[k], r.Perm(i)[:1+r.IntN(min(i, 2))]
			if kind == "listen" && !strings.HasPrefix(functions[i], "test.") {
				continue
			}
			turned := kind + "_in"
			isTaken := slices.ContainsFunc(args[targets[0]], func(arg string) bool { return strings.HasPrefix(arg, turned) })
			if !strings.HasSuffix(kind, "_any") && !isTaken && r.IntN(4) == 0 {
				back := reference(i)
				if kind == "listen" && !strings.Contains(back, ":") {
					back = "test: " + back // Salt raises an exception for a bare ID here
				}
				args[targets[0]] = append(args[targets[0]], turned+": ["+back+"]")
				continue
			}
			var references []string
			for _, target := range targets {
				references = append(references, reference(target))
			}
			args[i] = append(args[i], kind+": ["+strings.Join(references, ", ")+"]")
		}
	}
	for _, i := range r.Perm(count) {
		tree.sls += fmt.Sprintf("%s_%d: {%s: [%s]}\n", name, i, functions[i], strings.Join(args[i], ", "))
	}
	return tree
}

func drawState(r *rand.Rand, tree, start string) (function string, args []string) {
	if r.IntN(3) > 0 {
		return "test." + oneOf(r, "succeed", "succeed", "fail") + oneOf(r, "_with_changes", "_without_changes"), nil
	}
	choices := []string{
		"absent", "touch", "exists", "missing", "directory", "directory|mode: 750", "directory|force: true",
		"append|text: two", "prepend|text: zero", "replace|pattern: one|repl: uno|backup: false",
	}
	if !strings.Contains(start, "ln -s") { // what Salt does to the mode of a link's target is a listed difference
		choices = append(choices, "managed|contents: one", "managed|contents: new|mode: 640", "managed|contents: new|replace: false")
	}
	parts := strings.Split(oneOf(r, choices...), "|")
	return "file." + parts[0], append(parts[1:], "name: WORK/"+tree+"/p")
}

// runTrees returns, for each tree, its results in order and then its files.
func runTrees(t *testing.T, program string, trees []stateTree, isTest bool) map[string]string {
	dir := t.TempDir()
	config := fmt.Sprintf("{id: solo, root_dir: %s/root, file_roots: {base: [%[1]s]}, enable_fqdns_grains: false}", dir)
	var sls, script string
	for _, tree := range trees {
		sls += strings.ReplaceAll(tree.sls, "WORK", dir)
		script += fmt.Sprintf("(mkdir %s; cd %[1]s; %s)\n", tree.name, tree.start)
	}
	script += fmt.Sprintf("%q --local -c . --out=json state.sls all test=%t\n", program, isTest)
	for name, text := range map[string]string{"minion": config, "all.sls": sls, "run": "umask 022\n" + script} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.CommandContext(t.Context(), "sh", "run")
	command.Dir = dir
	var complaints strings.Builder
	command.Stderr = &complaints
	output, _ := command.Output() // some states fail
	var reply struct{ Local map[string]stateResult }
	if err := json.Unmarshal(output, &reply); err != nil {
		t.Fatalf("%s: %v in:\n%.2000s\n%s", program, err, output, complaints.String())
	}
	var results []stateResult
	for tag, result := range reply.Local {
		result.id = strings.Split(tag, "_|-")[1]
		results = append(results, result)
	}
	slices.SortFunc(results, func(a, b stateResult) int { return a.Number - b.Number })
	accounts := map[string]string{}
	for _, result := range results {
		tree, _, _ := strings.Cut(strings.TrimPrefix(result.id, "listener_"), "_")
		accounts[tree] += result.String()
	}
	for _, tree := range trees {
		accounts[tree.name] += describeFiles(t, filepath.Join(dir, tree.name))
	}
	return accounts
}

type stateResult struct {
	id      string
	Number  int `json:"__run_num__"`
	Result  any
	Comment string
	Changes map[string]any
}

// String leaves out the wording of all but the requisites' own comments. The recorded cases hold that.
func (r stateResult) String() string {
	verdict, _, _ := strings.Cut(r.Comment, ":")
	isSkipped := strings.HasPrefix(verdict, "State was not run") || verdict == "No changes detected"
	if !isSkipped && !strings.Contains(verdict, "requisite") {
		verdict = "ran"
	}
	return fmt.Sprintf("%s: %v, changes: %t, %s\n", r.id, r.Result, len(r.Changes) > 0, verdict)
}

func describeFiles(t *testing.T, dir string) (text string) {
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path) // what cannot be read shows as a difference
			content = string(data)
		}
		text += fmt.Sprintf("%s %s %q\n", strings.TrimPrefix(path, dir), info.Mode(), content)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return text
}
