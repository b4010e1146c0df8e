package cgroup

import (
	"fmt"
	"testing"
)

func TestPlan(t *testing.T) {
	for name, c := range map[string]struct{ own, mounts, want string }{
		"version 2": {
			"0::/user.slice/session-1.scope\n",
			"30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n",
			"[{/sys/fs/cgroup  /sys/fs/cgroup}]",
		},
		"hybrid": {
			"4:rdma:/\n3:cpu,cpuacct:/user.slice\n2:cpuset:/\n1:name=systemd:/a:b\n0::/a\n",
			`25 18 0:22 / /sys/fs/cgroup ro - tmpfs tmpfs ro
			26 25 0:23 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw
			27 25 0:24 / /sys/fs/cgroup/systemd rw - cgroup cgroup rw,xattr,name=systemd
			28 25 0:25 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset
			29 25 0:26 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
			40 20 0:26 / /srv/chroot/sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct`,
			"[{/sys/fs/cgroup/cpu,cpuacct cpu,cpuacct /sys/fs/cgroup/cpu,cpuacct/user.slice} " +
				"{/sys/fs/cgroup/cpuset cpuset /sys/fs/cgroup/cpuset} {/sys/fs/cgroup/systemd name=systemd /sys/fs/cgroup/systemd/a:b} " +
				"{/sys/fs/cgroup/unified  /sys/fs/cgroup/unified/a}]",
		},
		"in a container": {
			"2:memory:/docker/1f/inner\n",
			"28 25 0:25 /docker/1f /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n",
			"[{/sys/fs/cgroup/memory memory /sys/fs/cgroup/memory/inner}]",
		},
	} {
		if got := fmt.Sprint(plan(c.own, c.mounts)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}
