package templar_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

const variablesFile = "testdata/variables.yml"

// testCase is a template or a condition with Ansible's answer: its value as JSON, or the kind of its failure.
type testCase struct {
	Source      string `json:"source"`
	IsCondition bool   `json:"when,omitempty"`
	Want        string `json:"want"`
}

type ruleSet struct {
	name   string
	modern bool
}

func ruleSets() []ruleSet { return []ruleSet{{"218", false}, {"220", true}} }

// TestAgainstAnsible compares generated expressions with the ansible-playbook programs that
// SLIPWAY_PEER_218 and SLIPWAY_PEER_220 name. SLIPWAY_SEED and SLIPWAY_GRAMMAR vary the expressions,
// and SLIPWAY_RECORD names a path prefix under which to save Ansible's answers.
func TestAgainstAnsible(t *testing.T) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SLIPWAY_SEED"), "1"), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	for _, rules := range ruleSets() {
		t.Run(rules.name, func(t *testing.T) {
			peer := os.Getenv("SLIPWAY_PEER_" + rules.name)
			if peer == "" {
				t.Skipf("SLIPWAY_PEER_%s names no ansible-playbook", rules.name)
			}
			t.Parallel()
			cases := generate(t, cmp.Or(os.Getenv("SLIPWAY_GRAMMAR"), "testdata/core.grammar"), seed, 2000)
			askAnsible(t, peer, cases)
			if prefix := os.Getenv("SLIPWAY_RECORD"); prefix != "" {
				record(t, prefix+"."+rules.name+".jsonl", cases)
			}
			compare(t, rules, cases)
		})
	}
}

// TestRecordedAnswers replays the recordings. With a peer and SLIPWAY_RECORD, it first renews those that are failures.
func TestRecordedAnswers(t *testing.T) {
	for _, rules := range ruleSets() {
		files, _ := filepath.Glob("testdata/recorded/*." + rules.name + ".jsonl")
		if len(files) == 0 {
			t.Errorf("nothing is recorded for %s", rules.name)
		}
		for _, file := range files {
			t.Run(filepath.Base(file), func(t *testing.T) {
				var cases []testCase
				for decoder := json.NewDecoder(bytes.NewReader(read(t, file))); decoder.More(); {
					cases = append(cases, testCase{})
					if err := decoder.Decode(&cases[len(cases)-1]); err != nil {
						t.Fatal(err)
					}
				}
				if peer := os.Getenv("SLIPWAY_PEER_" + rules.name); peer != "" && os.Getenv("SLIPWAY_RECORD") != "" {
					askAgainWhereItFailed(t, peer, cases)
					record(t, file, cases)
				}
				compare(t, rules, cases)
			})
		}
	}
}

func askAgainWhereItFailed(t *testing.T, peer string, cases []testCase) {
	hasFailed := func(c testCase) bool { return strings.HasPrefix(c.Want, "error") }
	failed := slices.DeleteFunc(slices.Clone(cases), func(c testCase) bool { return !hasFailed(c) })
	askAnsible(t, peer, failed)
	for i := range cases {
		if hasFailed(cases[i]) {
			cases[i], failed = failed[0], failed[1:]
		}
	}
}

func read(t *testing.T, file string) []byte {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func record(t *testing.T, file string, cases []testCase) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, c := range cases {
		if err := encoder.Encode(c); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(file, out.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
}

func compare(t *testing.T, rules ruleSet, cases []testCase) {
	variables, err := yaml.Decode(read(t, variablesFile))
	if err != nil {
		t.Fatal(err)
	}
	vars := templar.Overlay(nil, datafile.MarkAll(variables, diag.Pos{}).(*value.Dict))
	engine := templar.New(templar.Options{Modern: rules.modern, Warn: func(string) {}})
	vars = templar.Overlay(vars, value.DictOf("omit", engine.Omit))
	agreed, failures, refused := 0, 0, 0
	for _, c := range cases {
		var result value.Value
		if source := datafile.Mark(c.Source, diag.Pos{}); c.IsCondition {
			result, err = engine.Scope(vars).Condition(source, diag.Pos{})
		} else {
			result, err = engine.Scope(vars).Render(source)
		}
		var got string
		if err == nil {
			got = canonical(t, result)
		} else {
			got = ownFailure(err)
		}
		if err != nil && c.leaksUndefined(t) {
			refused++
		} else if got != c.Want || err != nil && strings.Contains(err.Error(), "internal error") {
			t.Errorf("%s\n got %.300s (%v)\nwant %.300s", c.Source, got, err, c.Want)
		} else if agreed++; err != nil {
			failures++
		}
	}
	t.Logf("%d of %d agree; in %d of those, both fail; %d more are refused on purpose", agreed, len(cases), failures, refused)
}

// leaksUndefined reports whether Ansible 2.18, meeting something undefined, gave the template back
// unrendered or printed its placeholder. Slipway reports an error instead.
func (c testCase) leaksUndefined(t *testing.T) bool {
	unescaped := func(s string) string { return strings.ReplaceAll(s, `\`, "") }
	return unescaped(c.Want) == unescaped(canonical(t, c.Source)) || strings.Contains(c.Want, "AnsibleUndefined(")
}

// canonical writes a value as JSON with sorted keys, which is all that Ansible's output keeps.
func canonical(t *testing.T, v value.Value) string {
	plain, err := pyjson.Decode(pyjson.Show(v, 0))
	if err != nil {
		t.Fatal(err)
	}
	return pyjson.Show(plain, 0)
}

// askAnsible fills in each case's answer, from one task each.
func askAnsible(t *testing.T, peer string, cases []testCase) {
	tasks := &value.List{}
	for i, c := range cases {
		task := value.DictOf("name", fmt.Sprint("case ", i), "debug", value.DictOf("msg", value.DictOf("answer", c.Source)))
		if c.IsCondition {
			task.Update(value.DictOf("when", c.Source, "debug", value.DictOf("msg", value.DictOf("answer", true))))
		}
		tasks.Append(task)
	}
	variables, _ := filepath.Abs(variablesFile)
	dir := t.TempDir()
	playbook, err := yaml.Dump(value.NewList(value.DictOf("hosts", "localhost", "gather_facts", false, "ignore_errors", true,
		"vars_files", []string{variables}, "tasks", tasks)), yaml.DumpOptions{Width: -1})
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "cases.yml"), []byte(playbook), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), peer, "-i", "localhost,", "-c", "local", "cases.yml")
	command.Dir = dir
	command.Env = append(os.Environ(), "ANSIBLE_HOME="+dir, "ANSIBLE_NOCOLOR=1", "LC_ALL=C.UTF-8", "ANSIBLE_DISPLAY_TRACEBACK=error")
	output, err := command.CombinedOutput()
	reports := strings.Split(string(output), "\nTASK [case ")[1:]
	if len(reports) != len(cases) {
		t.Fatalf("%s ran %d of %d tasks: %v\n%s", peer, len(reports), len(cases), err, output[max(0, len(output)-2000):])
	}
	for i, report := range reports {
		cases[i].Want = answerIn(t, report)
	}
}

func answerIn(t *testing.T, report string) string {
	_, shown, succeeded := strings.Cut(report, "\nok: [localhost] => ")
	if strings.Contains(report, "\nskipping: [localhost]") {
		return "false"
	} else if !succeeded {
		return ansibleFailure(t, report)
	}
	shown, _, _ = strings.Cut(shown, "\n}")
	result, err := pyjson.Decode(shown + "}")
	if err != nil {
		t.Fatalf("%v in %s", err, report)
	}
	return canonical(t, result.(*value.Dict).GetDict("msg").Get("answer"))
}
