//go:build cluster

package live

import (
	"fmt"
	"os"
	"strings"

	"github.com/slipway-project/slipway/internal/cluster/standin"
)

// runSlicedJob runs the example against the lab's own hosts. With no registry, the binary comes from the workers' disks.
func runSlicedJob(s site) {
	const log = "/var/tmp/slices"
	standin.Output(s, s.command("exec", "all", "-i", "node4,node5", "-u", "root", "--lab="+s.lab.Name, "--no-record",
		"-m", "copy", "-a", "src="+s.program+" dest=/opt/slipway-binary mode=0755"))
	example, err := os.ReadFile("../../../examples/sliced-job/job.yml")
	if err != nil {
		s.Fatal(err)
	}
	s.write("job.yml", strings.NewReplacer("registry.example/slipway", standin.Busybox,
		"volumeMounts:\n", "volumeMounts:\n            - {name: binary, mountPath: /usr/local/bin/slipway}\n",
		"volumes:\n", "volumes:\n        - {name: binary, hostPath: {path: /opt/slipway-binary}}\n").Replace(string(example)))
	inventory := ""
	for _, h := range s.lab.Hosts {
		inventory += fmt.Sprintf("%s ansible_host=%s ansible_user=root\n", h.Name, s.lab.Address(h))
	}
	s.write("hosts.ini", inventory)
	s.write("site.yml", `[{hosts: all, tasks: [shell: "echo {{ lookup('env', 'INDEX') }} >>`+log+`"]}]`)
	s.kubectl("create", "configmap", "playbook", "--from-file", "site.yml", "--from-file", "hosts.ini")
	s.kubectl("create", "secret", "generic", "ssh", "--from-file", s.lab.KeyFile(), "--from-file", s.lab.KnownHostsFile())
	s.kubectl("apply", "-f", "job.yml")
	var outcome string
	s.eventually("the job", func() bool {
		outcome = s.kubectl("get", "job", "slipway", "-o", "jsonpath={.status.conditions[*].type}")
		return strings.Contains(outcome, "Complete") || strings.Contains(outcome, "Failed")
	})
	if s.Log(s.kubectl("logs", "-l", "job-name=slipway", "--tail", "20")); strings.Contains(outcome, "Failed") {
		s.Fatal("the job failed")
	}
	indexes := map[string]bool{}
	for _, h := range s.lab.Hosts {
		visits := s.lab.Run(s, h.Name, "cat "+log)
		if indexes[visits] = true; len(visits) != 1 {
			s.Errorf("%s was visited by the slices %q", h.Name, visits)
		}
	}
	if len(indexes) < 2 {
		s.Error("one slice did all the work")
	}
	s.kubectl("delete", "job", "slipway")
}
