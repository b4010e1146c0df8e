// Package steps runs step plans: Jinja-templated lists of commands, Salt calls and transfers.
package steps

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Kind is the key that says what a step does.
type Kind string

// The kinds, in the order in which they win. A step that has none does nothing.
const (
	Command  Kind = "cmd"
	Do       Kind = "do"
	Upload   Kind = "upload"
	Download Kind = "download"
)

// Step is one item of a plan.
type Step struct {
	Number      int
	Pos         diag.Pos
	Kind        Kind
	Description string
	Node        string
	nodePos     diag.Pos
	Command     string
	// Calls are a Do's arguments for salt. Only those that enforce states can fail.
	Calls    [][]string
	Enforces bool
	Transfer Transfer

	Attempts       int
	Delay, Timeout time.Duration
	MayFail        bool
	// Mistakes keep the step from running, but not from being listed.
	Mistakes []error
}

// Transfer says which files an Upload or a Download moves.
type Transfer struct{ LocalPath, RemotePath, Glob string }

var errNoConfig = errors.New("there is no config")

type reader struct {
	path  string
	lines []int
	warn  func(*diag.Error)
}

// Load renders and reads a plan. config, which may be nil, is the templates' variable of that name.
func Load(path string, config *value.Dict, warn func(string)) ([]*Step, error) {
	return load(path, config, func(doubt *diag.Error) {
		message := fmt.Sprintf("%s: %s", doubt.Pos, doubt.Message)
		if doubt.Hint != "" {
			message += ". " + strings.ToUpper(doubt.Hint[:1]) + doubt.Hint[1:]
		}
		warn(message)
	})
}

func load(path string, config *value.Dict, warn func(*diag.Error)) ([]*Step, error) {
	rendered, err := render(path, config)
	if err != nil {
		return nil, err
	}
	source, err := readText(path)
	if err != nil {
		return nil, err
	}
	r := &reader{path: path, lines: sourceLines(source, rendered), warn: warn}
	root, err := yaml.Parse([]byte(rendered), path, yaml.Dialect{})
	if err != nil {
		located := diag.Locate(err)
		located.Pos = r.place(located.Pos)
		return nil, &diag.Error{Message: located.Message, Pos: located.Pos, Hint: cmp.Or(located.Hint, "the mistake is in the YAML that the template gives")}
	}
	if !root.IsList() && !root.IsNull() {
		return nil, diag.Errorf(r.place(root.Pos), "a plan must be a list of steps").WithHint("start each step with '- '")
	}
	steps := make([]*Step, len(root.Items))
	for i, item := range root.Items {
		steps[i] = r.step(i+1, item)
	}
	return steps, nil
}

// LoadConfig reads a config for Load.
func LoadConfig(path string) (*value.Dict, error) {
	source, err := readText(path)
	if err != nil {
		return nil, err
	}
	root, err := yaml.Parse([]byte(source), path, yaml.Dialect{})
	if err != nil {
		return nil, err
	} else if !root.IsDict() {
		return nil, diag.Errorf(root.Pos, "a plan's config must be a dictionary").WithHint("write each part as 'name: value'")
	}
	return root.Value.(*value.Dict), nil
}

func (r *reader) place(rendered diag.Pos) diag.Pos {
	if rendered.Line > 0 {
		rendered.Line = r.lines[min(rendered.Line, len(r.lines))-1]
	}
	return rendered
}

func (r *reader) refuse(s *Step, at *yaml.Node, problem, hint string) {
	s.Mistakes = append(s.Mistakes, diag.Errorf(r.place(at.Pos), "step %d: %s", s.Number, problem).WithHint("%s", hint))
}

func (r *reader) checkKeys(s *Step, node *yaml.Node, known string) {
	keys := strings.Fields(known)
	for _, entry := range node.Entries {
		if slices.Contains(keys, entry.Name()) {
			continue
		}
		r.warn(diag.Errorf(r.place(entry.Key.Pos), "step %d has the key '%s', which has no effect", s.Number, entry.Name()).Suggesting(entry.Name(), keys))
	}
}

func text(node *yaml.Node) string {
	if node.IsNull() {
		return ""
	}
	return value.Str(node.Value)
}

func isSet(node *yaml.Node) bool { return node != nil && value.Truthy(node.Value) }

func (r *reader) step(number int, node *yaml.Node) *Step {
	s := &Step{Number: number, Pos: r.place(node.Pos), Node: text(node.Get("node_name")), Command: text(node.Get("cmd"))}
	if !node.IsDict() {
		r.refuse(s, node, "a step must be a dictionary", "write 'cmd: ...' and 'node_name: ...' under the dash")
		return s
	}
	r.checkKeys(s, node, "cmd do upload download node_name description retry skip_fail timeout target state states args kwargs")
	s.nodePos = r.place(cmp.Or(node.Get("node_name"), node).Pos)
	if at := slices.IndexFunc([]Kind{Command, Do, Upload, Download}, func(k Kind) bool { return isSet(node.Get(string(k))) }); at >= 0 {
		s.Kind = []Kind{Command, Do, Upload, Download}[at]
	}
	for _, other := range []Kind{Do, Upload, Download} {
		if other != s.Kind && isSet(node.Get(string(other))) {
			r.warn(diag.Errorf(s.Pos, "step %d has both %s and %s, and does only the first", number, s.Kind, other))
		}
	}
	switch s.Kind {
	case Command:
		if code := node.Get("cmd"); code.IsList() || code.IsDict() {
			r.refuse(s, code, "cmd is a "+value.TypeName(code.Value)+", not text", "put the command in quotes, or below 'cmd: |'")
		}
	case Do:
		r.readCalls(s, node)
	case Upload, Download:
		r.readTransfer(s, node.Get(string(s.Kind)))
	case "":
		r.warn(diag.Errorf(s.Pos, "step %d does nothing, since it has no cmd, do, upload or download", number))
	}
	s.Description = cmp.Or(text(node.Get("description")), s.Command, text(node.Get("do")), s.Transfer.LocalPath)
	r.readPolicy(s, node)
	if part := absentConfigPattern.FindStringSubmatch(pyjson.Show(node.Value, 0)); part != nil {
		s.Mistakes = append(s.Mistakes, diag.Errorf(s.Pos, "step %d: it uses %s, and %w", number, part[1], errNoConfig).WithHint("give one in YAML, with --plan-config"))
		s.Description = absentConfigPattern.ReplaceAllString(s.Description, "<$1>")
	}
	return s
}

func (r *reader) number(s *Step, node *yaml.Node, key string, fallback float64) float64 {
	if node.Get(key).IsNull() {
		return fallback
	}
	n, err := value.ToFloat(node.Get(key).Value)
	if err != nil || !(n >= 0 && n <= 1e9) {
		r.refuse(s, node.Get(key), key+" is "+value.Repr(node.Get(key).Value), "give a number of 0 or more")
	}
	return n
}

func (r *reader) readPolicy(s *Step, node *yaml.Node) {
	seconds := func(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }
	retry := node.Get("retry")
	if retry.IsDict() {
		r.checkKeys(s, retry, "count delay")
	} else if retry != nil {
		r.refuse(s, retry, "retry must be a dictionary", "write 'retry: {count: 3, delay: 5}'")
	}
	s.Attempts, s.Delay, s.Timeout = int(r.number(s, retry, "count", 1)), seconds(r.number(s, retry, "delay", 1)), seconds(r.number(s, node, "timeout", 0))
	switch skip := node.Get("skip_fail"); {
	case skip == nil:
	case s.Kind == Upload || s.Kind == Download:
		s.MayFail = isSet(skip)
	default:
		s.MayFail = skip.Value != false
		if s.MayFail && skip.Value != true {
			r.warn(diag.Errorf(r.place(skip.Pos), "step %d may fail, since only a plain false in skip_fail stops a plan", s.Number))
		}
	}
}

func (r *reader) readTransfer(s *Step, node *yaml.Node) {
	glob, required := "local_filename", []string{"local_path", "remote_path"}
	if s.Kind == Download {
		glob, required = "remote_filename", append(required, "remote_filename")
	}
	r.checkKeys(s, node, "local_path remote_path "+glob)
	field := func(key string) string { return strings.TrimSpace(text(node.Get(key))) }
	s.Transfer = Transfer{LocalPath: field("local_path"), RemotePath: field("remote_path"), Glob: field(glob)}
	for _, key := range required {
		if field(key) == "" {
			r.refuse(s, node, string(s.Kind)+" lacks "+key, "it needs "+strings.Join(required, ", "))
		}
	}
}

// argument spells a value as salt's command line reads it.
func argument(v value.Value) string {
	if plain, isText := v.(string); isText {
		return plain
	}
	return pyjson.Show(v, 0)
}

func items(node *yaml.Node) []value.Value {
	if node.IsNull() {
		return nil
	} else if list, isList := value.AsSlice(node.Value); isList {
		return list
	}
	return []value.Value{node.Value}
}

func (r *reader) readCalls(s *Step, node *yaml.Node) {
	verbs := map[string]bool{"enforceState": true, "enforceStates": true, "runState": false, "runStates": false}
	verb, known := text(node.Get("do")), false
	if s.Enforces, known = verbs[verb]; !known {
		r.refuse(s, node.Get("do"), "'"+verb+"' is not something to do", "choose from "+strings.Join(slices.Sorted(maps.Keys(verbs)), ", "))
	}
	if !isSet(node.Get("target")) || isSet(node.Get("state")) == isSet(node.Get("states")) {
		r.refuse(s, node, "do lacks its target or its state", "give target, and exactly one of state and states")
		return
	}
	if kwargs := node.Get("kwargs"); isSet(kwargs) && !kwargs.IsDict() {
		r.refuse(s, kwargs, "kwargs must be a dictionary", "write 'kwargs: {name: value}'")
	}
	var extra []string
	for _, arg := range items(node.Get("args")) {
		extra = append(extra, argument(arg))
	}
	for _, entry := range cmp.Or(node.Get("kwargs"), &yaml.Node{}).Entries {
		extra = append(extra, entry.Name()+"="+argument(entry.Value.Value))
	}
	if s.Enforces && extra != nil {
		r.warn(diag.Errorf(s.Pos, "step %d has args or kwargs, which %s does not pass on", s.Number, verb))
	}
	for _, state := range slices.Concat(items(node.Get("state")), items(node.Get("states"))) {
		call := append([]string{value.Str(state)}, extra...)
		if s.Enforces {
			call = []string{"state.sls", value.Str(state)}
		}
		s.Calls = append(s.Calls, append([]string{"-C", "--", text(node.Get("target"))}, call...))
	}
}
