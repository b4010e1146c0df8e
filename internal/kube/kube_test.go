package kube

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func parse(t testing.TB, text string) *value.Dict {
	t.Helper()
	v, err := yaml.Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	object, _ := v.(*value.Dict)
	return object
}

func expectSame(t *testing.T, label string, got *value.Dict, want string) {
	t.Helper()
	if !same(got, parse(t, want)) {
		t.Errorf("%s\n got %s\nwant %s", label, pyjson.Show(got, 0), want)
	}
}

// ParseManifest returns the objects of a manifest's text.
func ParseManifest(text, file string, defaults Defaults) ([]*value.Dict, error) {
	documents, err := Documents(text, file)
	if err != nil {
		return nil, err
	}
	return Objects(documents, defaults)
}

func TestParseManifest(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff---\r\nkind: A\r\n---\r\n# none\r\n---\r\n{kind: B, metadata: {namespace: own}}":  "A given/n, B own/n",
		`{kind: PodList, items: [{metadata: {name: a}}, {kind: List, items: [{kind: Secret}]}]}`: "Pod given/a, Secret given/n",
		`{kind: AllowList, spec: {}}`:           "AllowList given/n",
		`{kind: List, items: null}`:             "",
		"kind: A\n---\n- 1":                     "m.yml:3:1: an object must be a mapping with a kind, not a list",
		"kind: A\n---\nspec: {}":                "m.yml:3:1: the object has no kind",
		"{kind: A, metadata: {name: 010}}":      "m.yml:1:1: name must be text, not the int 8; put it in quotes",
		"{kind: A, metadata: [a]}":              "m.yml:1:1: metadata must be a mapping, not a list",
		"{kind: A, data: {a: !!binary 'YQ=='}}": "m.yml:1:1: JSON has no spelling for a value of type bytes",
	} {
		objects, err := ParseManifest(text, "m.yml", Defaults{APIVersion: "v1", Namespace: "given", Name: "n"})
		var names []string
		for _, object := range objects {
			names = append(names, Describe(object))
		}
		if err != nil {
			names = []string{err.Error()}
		}
		if got := strings.Join(names, ", "); got != want {
			t.Errorf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestThreeWay(t *testing.T) {
	for _, c := range []struct{ place, last, live, want, patch string }{
		{"A", `{a: 1, b: 2}`, `{a: 1, b: 2, theirs: 3}`, `{a: 1}`, `{b: null}`},
		{"A", `{a: 1}`, `{a: 1}`, `{a: true}`, `{a: true}`},
		{"A", `{a: [1]}`, `{a: [1, 2]}`, `{a: []}`, `{a: []}`},
		{"A", `{}`, `{a: {b: 1, c: 2}}`, `{a: {b: 1}}`, `{}`},
		{"Service.spec", `{ports: [{port: 53}, {port: 53, protocol: UDP}, {port: 80}]}`,
			`{ports: [{port: 53, protocol: TCP, nodePort: 1}, {port: 53, protocol: UDP, nodePort: 2}, {port: 80}, {port: 9}]}`,
			`{ports: [{port: 53}, {port: 53, protocol: UDP}]}`,
			`{ports: [{port: 53, protocol: TCP, nodePort: 1}, {port: 53, protocol: UDP, nodePort: 2}, {port: 9}]}`},
		// Kubernetes allows a variable twice, and takes the last.
		{"Pod.spec.containers", `{env: [{name: A, value: a}, {name: A, value: b}]}`, `{env: [{name: A, value: a}, {name: A, value: b}]}`,
			`{env: [{name: A, value: a}, {name: A, value: b}]}`, `{}`},
	} {
		expectSame(t, c.want, threeWay(parse(t, c.last), parse(t, c.live), parse(t, c.want), c.place), c.patch)
	}
}

func TestSelector(t *testing.T) {
	object := parse(t, `{metadata: {labels: {app: web, a.b/tier: x, empty: ""}}}`)
	for text, want := range map[string]string{
		"app": "true", "!app": "false", "app = web": "true", "app==db": "false", "app!=db,none!=a": "true", "empty=": "true", "none=": "false",
		"a.b/tier in (w, x),app": "true", "a.b/tier notin (x)": "false", "none notin (x)": "true", "app web": "error", "app in (web": "error",
	} {
		selector, err := ParseSelector(text)
		got := fmt.Sprint(selector.Matches(object))
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestReady(t *testing.T) {
	const generation = "metadata: {generation: 2}, spec: {replicas: 2}"
	for text, want := range map[string]bool{
		`{kind: Deployment, ` + generation + `, status: {observedGeneration: 2, replicas: 2, availableReplicas: 2}}`:                  true,
		`{kind: Deployment, ` + generation + `, status: {observedGeneration: 1, replicas: 2, availableReplicas: 2}}`:                  false,
		`{kind: Deployment, ` + generation + `, status: {observedGeneration: 2, replicas: 3, availableReplicas: 2}}`:                  false,
		`{kind: StatefulSet, ` + generation + `, status: {observedGeneration: 2, replicas: 2, readyReplicas: 2}}`:                     false,
		`{kind: StatefulSet, ` + generation + `, status: {observedGeneration: 2, replicas: 2, readyReplicas: 2, updatedReplicas: 2}}`: true,
		`{kind: DaemonSet, metadata: {generation: 1}, status: {desiredNumberScheduled: 0, numberReady: 0}}`:                           false,
		`{kind: DaemonSet, status: {desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberReady: 1}}`:                           true,
		`{kind: Pod, status: {containerStatuses: [{ready: true}, {ready: false}]}}`:                                                   false,
		`{kind: Pod, status: {phase: Pending}}`: false,
		`{kind: ConfigMap}`:                     true,
	} {
		if Ready(parse(t, text)) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}

func TestDiffHidesSecrets(t *testing.T) {
	outcome := Outcome{Resource: Resource{Kind: "Secret"},
		Before: parse(t, `{metadata: {resourceVersion: "1", annotations: {`+lastApplied+`: old}}, data: {kept: a, changed: b, gone: c}}`),
		After:  parse(t, `{metadata: {resourceVersion: "2", annotations: {`+lastApplied+`: new}}, data: {kept: a, changed: d}, stringData: {new: e}}`)}
	before, after := outcome.Diff()
	expectSame(t, "before", before, `{data: {changed: "(hidden, before)", gone: "(hidden, before)"}}`)
	expectSame(t, "after", after, `{data: {changed: "(hidden, after)"}, stringData: {new: "(hidden, after)"}}`)
	if Text(outcome.After, "data", "changed") != "d" {
		t.Error("the object itself was changed")
	}
}

func TestAnEmptyBudgetSelectorIsNotConverted(t *testing.T) {
	removal, _ := findRemoval("policy/v1beta1", "PodDisruptionBudget")
	if _, err := removal.convert(parse(t, `{spec: {selector: {matchLabels: {}}}}`), false); err == nil {
		t.Error("a budget for no pod became one for all")
	}
	converted, _ := removal.convert(parse(t, `{spec: {selector: {matchLabels: {a: b}}}}`), false)
	expectSame(t, "with labels", converted, `{apiVersion: policy/v1, spec: {selector: {matchLabels: {a: b}}}}`)
}
