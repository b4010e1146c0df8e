//go:build apiserver

package kube_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/kube/kubetest"
	"github.com/slipway-project/slipway/internal/value"
)

type session struct {
	*testing.T
	*kube.Client
}

func TestAPIServer(t *testing.T) {
	kubeconfig, err := os.ReadFile(kubetest.Start(t).Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]func(session){
		"unchanged objects are only read": unchangedObjectsAreOnlyRead, "a spared apply would do nothing": aSparedApplyWouldDoNothing,
		"a drain honours budgets": aDrainHonoursBudgets, "a lost race starts again": aLostRaceStartsAgain,
		"a drain spares what nothing replaces": aDrainSparesWhatNothingReplaces, "a drain waits for a namespace": aDrainWaitsForANamespace,
	} {
		t.Run(name, func(t *testing.T) {
			client, err := kube.Connect(t.Context(), kubeconfig)
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			test(session{t, client})
		})
	}
}

func (s session) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s session) objects(text string) []*value.Dict {
	objects, err := kube.ParseManifest(text, "test", kube.Defaults{APIVersion: "v1", Namespace: "default"})
	s.must(err)
	return objects
}

func (s session) apply(text string, options kube.Options) []kube.Outcome {
	s.Helper()
	outcomes, err := s.Apply(s.Context(), s.objects(text), options)
	s.must(err)
	return outcomes
}

func (s session) setStatus(path, status string) {
	_, err := s.RawPatch(s.Context(), path+"/status", "application/merge-patch+json", value.DictOf("status", s.objects("{kind: A, status: " + status + "}")[0].Get("status")))
	s.must(err)
}

func unchangedObjectsAreOnlyRead(s session) {
	const manifest = `kind: List
items:
  - {kind: ConfigMap, metadata: {name: NAME}, data: {a: b}}
  - {kind: Namespace, metadata: {name: NAME}}
  - {kind: ServiceAccount, metadata: {name: NAME}}
  - {kind: Service, metadata: {name: NAME}, spec: {selector: {a: b}, ports: [{port: 80}]}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NAME}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: NAME}
    spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a, ports: [{containerPort: 80}]}]}}}`
	var methods []string
	s.Spy(func(r *http.Request) { methods = append(methods, r.Method+" "+r.URL.Path) })
	for _, strategy := range []kube.Strategy{kube.ServerSide, kube.ClientSide} {
		text := strings.ReplaceAll(manifest, "NAME", fmt.Sprint("quiet", strategy))
		s.apply(text, kube.Options{Strategy: strategy})
		methods = nil
		for _, outcome := range s.apply(text, kube.Options{Strategy: strategy}) {
			if outcome.Changed {
				s.Errorf("%s changed", kube.Describe(outcome.After))
			}
		}
		if len(methods) != 6 {
			s.Errorf("strategy %d sent %q", strategy, methods)
		}
	}
}

// Two managers apply random definitions. Whenever no patch is sent, the server must agree that it would do nothing.
func aSparedApplyWouldDoNothing(s session) {
	random := rand.New(rand.NewPCG(1, 2))
	choices := [][]string{
		{"", "labels: {a: b}", "labels: {a: b, c: d}", "labels: {}", "finalizers: [a.test/a, a.test/b]", "finalizers: [a.test/b, a.test/a]"},
		{"", "replicas: 1,", "replicas: 2,"},
		{"", "args: [a]", "args: [a, b]", "resources: {}", "resources: {limits: {cpu: 1}}", "env: []", "env: [{name: A}, {name: B}]", "env: [{name: B}, {name: A}]",
			"env: [{name: A, value: a}]", "env: [{name: A}]", "ports: [{containerPort: 1}]", "ports: [{containerPort: 1, protocol: TCP}]"},
	}
	picked, patched, spared := []any{"", "", ""}, false, 0
	s.Spy(func(r *http.Request) { patched = patched || r.Method == http.MethodPatch })
	for range 300 {
		if part := random.IntN(len(choices) + 1); part < len(choices) {
			picked[part] = choices[part][random.IntN(len(choices[part]))]
		}
		text := fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: random, %s}, spec: {%s selector: {matchLabels: {a: b}},
			template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a, %s}]}}}}`, picked...)
		manager := []string{"us", "us", "us", "them"}[random.IntN(4)]
		patched = false
		outcome := s.apply(text, kube.Options{Manager: manager, Force: true})[0]
		if patched {
			continue
		}
		spared++
		after, err := s.RawPatch(s.Context(), "/apis/apps/v1/namespaces/default/deployments/random?force=true&fieldManager="+manager,
			"application/apply-patch+yaml", s.objects(text)[0])
		if s.must(err); kube.Text(after, "metadata", "resourceVersion") != kube.Text(outcome.After, "metadata", "resourceVersion") {
			s.Fatalf("%s was spared, but changes\n%s\nto\n%s", text, value.Repr(outcome.After), value.Repr(after))
		}
	}
	if spared < 20 {
		s.Errorf("only %d were spared", spared)
	}
}

func aLostRaceStartsAgain(s session) {
	const text = "{kind: ConfigMap, metadata: {name: raced}, data: {a: %s}}"
	raced := false
	s.Spy(func(r *http.Request) {
		if r.Method == http.MethodPost && !raced {
			raced = true
			s.apply(fmt.Sprintf(text, "theirs"), kube.Options{})
		}
	})
	if outcome := s.apply(fmt.Sprintf(text, "ours"), kube.Options{Strategy: kube.Patch})[0]; outcome.Before == nil || kube.Text(outcome.After, "data", "a") != "ours" {
		s.Errorf("got %+v", outcome)
	}
}

func aDrainHonoursBudgets(s session) {
	s.apply(`kind: List
items:
  - {kind: Node, metadata: {name: guarded}}
  - {kind: Pod, metadata: {name: guarded, labels: {app: guarded}}, spec: {nodeName: guarded, containers: [{name: a, image: a}]}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: guarded}, spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}}`, kube.Options{})
	const budget = "/apis/policy/v1/namespaces/default/poddisruptionbudgets/guarded"
	s.setStatus("/api/v1/namespaces/default/pods/guarded", `{phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	s.setStatus(budget, "{observedGeneration: 1, currentHealthy: 1, desiredHealthy: 1}")
	for _, wait := range []*kube.Wait{nil, {Timeout: 200 * time.Millisecond}} {
		if done, err := s.Drain(s.Context(), "guarded", kube.DrainOptions{Force: true, Wait: wait}); done.Evicted != 0 || !strings.Contains(fmt.Sprint(err), "disruption budget") {
			s.Fatalf("got %+v, %v", done, err)
		}
	}
	// The budget relents at the third try. No kubelet ends the pod, so it lingers.
	tries := 0
	s.Spy(func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/eviction") {
			if tries++; tries == 3 {
				s.setStatus(budget, "{currentHealthy: 2, disruptionsAllowed: 1}")
			}
		}
	})
	done, err := s.Drain(s.Context(), "guarded", kube.DrainOptions{Force: true, Wait: &kube.Wait{Timeout: 3 * time.Second}})
	if s.must(err); done.Evicted != 1 || fmt.Sprint(done.Lingering) != "[default/guarded]" {
		s.Errorf("got %+v", done)
	}
}

func aDrainSparesWhatNothingReplaces(s session) {
	s.apply(`kind: List
items:
  - {kind: Node, metadata: {name: scratch}}
  - kind: Pod
    metadata: {name: bare}
    spec: {nodeName: scratch, containers: [{name: a, image: a}], volumes: [{name: a, emptyDir: {}}]}
  - kind: Pod
    metadata: {name: daemon, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: a, uid: a, controller: true}]}
    spec: {nodeName: scratch, containers: [{name: a, image: a}], volumes: [{name: a, emptyDir: {}}]}`, kube.Options{})
	for objection, options := range map[string]kube.DrainOptions{
		"use option force set to yes): default/bare.": {IgnoreDaemonSets: true, DeleteEmptyDirs: true},
		"with local storage: default/bare.":           {IgnoreDaemonSets: true, Force: true},
	} {
		if done, err := s.Drain(s.Context(), "scratch", options); done.Evicted != 0 || !strings.HasSuffix(fmt.Sprint(err), objection) {
			s.Fatalf("got %+v, %v", done, err)
		}
	}
	done, err := s.Drain(s.Context(), "scratch", kube.DrainOptions{IgnoreDaemonSets: true, DeleteEmptyDirs: true, Force: true})
	if s.must(err); done.Evicted != 1 {
		s.Errorf("got %+v", done)
	}
}

func aDrainWaitsForANamespace(s session) {
	s.apply(`kind: List
items:
  - {kind: Node, metadata: {name: ending}}
  - {kind: Namespace, metadata: {name: ending}}
  - {kind: Pod, metadata: {name: last, namespace: ending}, spec: {nodeName: ending, containers: [{name: a, image: a}]}}`, kube.Options{})
	_, err := s.Remove(s.Context(), s.objects("{kind: Namespace, metadata: {name: ending}}"), kube.Options{})
	s.must(err)
	// No controller empties the namespace here, so the test does, at the third try.
	tries := 0
	s.Spy(func(r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/eviction") {
			return
		}
		if tries++; tries == 3 {
			_, err := s.Delete(s.Context(), kube.Pods(), "ending", "last", value.DictOf("gracePeriodSeconds", int64(0)))
			s.must(err)
		}
	})
	time.Sleep(time.Second) // the server's cache of namespaces follows a moment later
	done, err := s.Drain(s.Context(), "ending", kube.DrainOptions{Force: true, Wait: &kube.Wait{Timeout: 20 * time.Second}})
	if s.must(err); tries != 3 || len(done.Lingering) != 0 {
		s.Errorf("got %+v after %d tries", done, tries)
	}
}
