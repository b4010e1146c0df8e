package spec

import (
	"fmt"
	"strings"
)

// SchemaFile is the name under which editors find Schema, beside the cluster's file.
const SchemaFile = "cluster.schema.json"

// Machine is a host for a new file.
type Machine struct{ Name, Address string }

// SampleMachines have addresses that lead nowhere.
func SampleMachines() (apiAddress string, machines []Machine) {
	for i := 1; i <= 5; i++ {
		machines = append(machines, Machine{fmt.Sprint("node", i), fmt.Sprint("192.0.2.", 10+i)})
	}
	return "192.0.2.10", machines
}

// Starter is the text of a new file. The first three machines, or the first of fewer, are control planes.
func Starter(name, apiAddress string, machines []Machine) string {
	planes := 1
	if len(machines) >= 3 {
		planes = 3
	}
	var hosts strings.Builder
	for i, m := range machines {
		role := "control-plane"
		if i >= planes {
			role = "worker"
		} else if len(machines) == planes {
			role = "both"
		}
		fmt.Fprintf(&hosts, "  - {name: %s, address: %s, role: %s}\n", m.Name, m.Address, role)
	}
	return fmt.Sprintf(`# yaml-language-server: $schema=%s
format: 1
name: %q
version: %s            # of Kubernetes; raise it, then run "slipway cluster upgrade"
api:
  address: %-15s # a free address on the control planes' subnet
ssh: {user: root}          # or a user who may use sudo
hosts:                     # or, with "inventory: PATH": {target: PATTERN, role: worker}
%snetwork:
  plugin: vxlan            # or routes, calico, flannel, none
  pods: 10.244.0.0/16
  services: 10.96.0.0/16
addons:
  traefik: true            # serves Ingresses on the workers' ports 80 and 443
  headlamp: false          # a dashboard
  metrics_server: false    # for "kubectl top"; see also local_path and metallb
  manifests: []            # your own files; "charts" takes Helm charts
`, SchemaFile, name, DefaultVersion, apiAddress, &hosts)
}
