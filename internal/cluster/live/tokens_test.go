//go:build cluster

package live

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/lab"
)

// TestPoolsToken has a pool that is not on AWS, and starts its one machine.
func TestPoolsToken(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes")
	}
	s := newSite(t, 2, lab.Settings{Packages: slices.Concat(supply.NodePackages(), supply.BalancerPackages(), []string{"cloud-init"})})
	mirror := standin.Serve(t, standin.Releases(t, standin.Kubernetes), s.lab.MachineAddress())
	const host = "  - {name: node1, role: control-plane}\naddons: {traefik: true, local_path: true}\n"
	s.describe(standin.Kubernetes, nil, nil, host+fromMirror(mirror)+"pools: [{name: metal}]")
	s.cluster("up")
	printed := standin.Output(t, s.clusterCommand("user-data", "metal"))
	if t.Logf("the user data has %d bytes", len(printed)); len(printed) > 16<<10 {
		t.Error("EC2 would refuse that")
	}
	if output := s.lab.Run(t, "node2", fmt.Sprintf(boot, "one", base64.StdEncoding.EncodeToString(printed))); !strings.Contains(output,
		`"errors": []`) {
		t.Fatal(output)
	}
	s.kubectl("wait", "--for", "condition=Ready", "node/node2", "--timeout", "3m")
	s.lab.Run(t, "node2", "nft list table inet slipway-guard")
	nodesOf := func(namespace string) string {
		return s.kubectl("-n", namespace, "get", "pods", "-o", "jsonpath={..nodeName}")
	}
	s.expect(nodesOf("slipway-traefik"), "node1")
	s.expect(page("http://"+s.lab.Address(s.lab.Hosts[0]).String()), "404 page not found\n")
	s.expect(nodesOf("slipway-local-path"), "node1")
	limitToken(s, string(regexp.MustCompile(`token: "([a-z0-9.]{23})"`).FindSubmatch(printed)[1]))
	s.expectSettled("node1 node2")

	s.describe(standin.Kubernetes, nil, nil, host+fromMirror(mirror)+"pools: [{name: metal, ingress: true}]")
	s.cluster("up")
	s.eventually("Traefik to move to the pool", func() bool { return nodesOf("slipway-traefik") == "node2" })
	s.describe(standin.Kubernetes, nil, nil, host+fromMirror(mirror)+"pools: [{name: metal}]")
	s.expectRefusal("do not have 'ingress: true': metal", "up")

	// With no pool, 'up' would wait for the provisioner, whose image the mirror lacks.
	s.describe(standin.Kubernetes, []int{1}, nil, fromMirror(mirror))
	s.cluster("up", "--yes")
	s.expect(s.kubectl("-n", "kube-system", "get", "secrets", "-l", "slipway/pool", "-o", "name"), "")
}

// limitToken shows that a pool's token ends soon, and gets no certificate in the name of a node that is there.
func limitToken(s site, token string) {
	end, err := time.Parse(time.RFC3339, s.kubectl("-n", "kube-system", "get", "secret", "bootstrap-token-"+token[:6], "-o",
		"go-template={{.data.expiration | base64decode}}"))
	if err != nil || time.Until(end) > time.Hour {
		s.Errorf("the token ends at %s, %v", end, err)
	}
	s.kubectl("config", "set-credentials", "pool", "--token", token)
	poolNode := s.kubectl("get", "nodes", "-l", "slipway/pool", "-o", "jsonpath={.items[0].metadata.name}")
	s.kubectl("get", "--raw", "/api/v1/nodes/"+poolNode+"/proxy/healthz")
	for _, name := range []string{"node1", poolNode, "unused"} {
		request := s.lab.Run(s, "node1", "openssl req -new -newkey ed25519 -nodes -keyout /dev/null -subj "+
			"/O=system:nodes/CN=system:node:"+name+" 2>/dev/null | base64 -w0")
		s.write("request.yml", fmt.Sprintf(`{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: %s},
  spec: {request: %s, signerName: kubernetes.io/kube-apiserver-client-kubelet, usages: [digital signature, client auth]}}`, name, request))
		s.kubectl("--user", "pool", "create", "--validate=false", "-f", "request.yml")
	}
	s.kubectl("wait", "--for", "condition=Approved", "csr/unused")
	s.expect(s.kubectl("get", "csr", "node1", poolNode, "-o", "jsonpath={.items[*].status.conditions}"), "")
	s.kubectl("config", "delete-user", "pool")

	// A steward looks for dead nodes as it starts.
	for name, silence := range map[string]time.Duration{"ended": 2 * time.Hour, "resting": time.Minute} {
		s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {slipway/pool: other}},
			status: {conditions: [{type: Ready, status: Unknown, lastTransitionTime: %q}]}}`,
			name, time.Now().Add(-silence).UTC().Format(time.RFC3339)))
	}
	s.lab.Run(s, "node1", "systemctl restart slipway-steward")
	s.kubectl("wait", "--for", "delete", "node/ended")
	s.kubectl("delete", "node", "resting")
}
