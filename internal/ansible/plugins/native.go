package plugins

import (
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// RunnerCallback is the stdout callback that ansible-runner, and so AWX, asks for. The file that it supplies is never run.
const RunnerCallback = "awx_display"

// Native returns the names of Slipway's own plugins of a kind that has one to a file.
func Native(kind Kind) []string {
	switch kind {
	case Strategy:
		return []string{"linear", "free", "host_pinned", "debug"}
	case Become:
		return []string{"sudo", "su", "doas", "community.general.doas"}
	case Connection:
		return []string{
			"local", "ssh", "smart", "paramiko", "paramiko_ssh", "docker", "podman", "kubectl", "chroot",
			"community.docker.docker", "community.general.docker", "containers.podman.podman",
			"kubernetes.core.kubectl", "community.kubernetes.kubectl", "community.general.chroot",
		}
	case Cache:
		return []string{"memory", "jsonfile"}
	case Inventory:
		return strings.Fields("host_list advanced_host_list script auto yaml ini toml constructed generator aws_ec2 amazon.aws.aws_ec2")
	case Callback:
		return strings.Fields("default minimal oneline yaml json null junit timer profile_tasks " + RunnerCallback +
			" community.general.yaml community.general.null ansible.posix.json ansible.posix.timer ansible.posix.profile_tasks")
	}
	return nil
}

// CheckReplacements refuses a file of the project's that Ansible would use in place of something which only Slipway can do.
func (c *Catalog) CheckReplacements() error {
	for _, kind := range []Kind{Strategy, Action} {
		names := Native(kind)
		if kind == Action {
			names = []string{"normal"} // it runs every module
		}
		for _, name := range names {
			if path := c.Own(kind, name); path != "" {
				return diag.Errorf(diag.Pos{File: path}, "the %s plugin '%s' would replace the built-in one, which is not supported", kind, name).
					WithHint("move the file away to use the built-in one")
			}
		}
	}
	return nil
}
