//go:build lab

package kubespray

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// site is two lab hosts, a control plane and a worker, with a mirror and a checkout of Kubespray.
type site struct {
	labtest.Lab
	mirror           standin.Mirror
	address, sources string
}

func newSite(b *testing.B) *site {
	sources := os.Getenv("KUBESPRAY")
	if _, err := os.Stat(filepath.Join(sources, "cluster.yml")); sources == "" || err != nil {
		b.Fatal("KUBESPRAY must name a checkout of Kubespray v2.31.0")
	}
	s := &site{mirror: stock(b), sources: sources}
	s.Lab = labtest.Up(b, 2, lab.Settings{Python: true, Packages: strings.Fields("apparmor apt-transport-https bash-completion conntrack " +
		"curl e2fsprogs ebtables gnupg iproute2 ipset iptables iputils-ping kmod libseccomp2 mergerfs nftables openssl rsync socat " +
		"software-properties-common tar unzip xfsprogs")})
	s.address = standin.Serve(b, s.mirror, s.MachineAddress())
	return s
}

// reset gives the hosts clean disks, and a pod network of bridges and routes. It returns a new inventory.
func (s *site) reset(b *testing.B) (dir string) {
	if err := s.Store.Reset(b.Context(), s.Name); err != nil {
		b.Fatal(err)
	}
	var inventory strings.Builder
	for i, host := range s.Hosts {
		s.Run(b, host.Name, fmt.Sprintf(`apt-get -qq update; apt-get -qq -y install kmod; mkdir -p /etc/cni/net.d
			echo '{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "isDefaultGateway": true, "hairpinMode": true,
				"ipam": {"type": "host-local", "subnet": "10.233.%d.0/24"}}]}' >/etc/cni/net.d/pods.conflist
			ip route add 10.233.%d.0/24 via %s`, 64+i, 65-i, s.Address(s.Hosts[1-i])))
		fmt.Fprintf(&inventory, "%s ansible_host=%s\n", host.Name, s.Address(host))
	}
	fmt.Fprintf(&inventory, "[kube_control_plane]\nnode1\n[etcd]\nnode1\n[kube_node]\nnode2\n[k8s_cluster:children]\nkube_control_plane\nkube_node\n"+
		"[all:vars]\nansible_user=%s\nansible_ssh_common_args=%s\n", lab.User, strings.Join(s.SSHOptions(), " "))
	downloads := "mirror: " + s.address + "\n"
	for _, kind := range strings.Fields("kubelet_binary kubeadm_binary kubectl_binary runc_binary containerd_archive cni_binary " +
		"crictl_binary nerdctl_archive etcd_binary") {
		name, _, _ := strings.Cut(kind, "_")
		downloads += fmt.Sprintf("%s_download_url: http://%s/%[1]s\n%[3]s_checksum: %s\n", name, s.address, kind, standin.Digest(s.mirror["/"+name]))
	}
	dir = b.TempDir()
	err := cmp.Or(os.CopyFS(dir+"/group_vars", os.DirFS("testdata/group_vars")), os.WriteFile(dir+"/hosts", []byte(inventory.String()), 0o644),
		os.WriteFile(dir+"/group_vars/all/downloads.yml", []byte(downloads), 0o644))
	if err != nil {
		b.Fatal(err)
	}
	return dir
}

var recapPattern = regexp.MustCompile(`(?m)^node\d +: ok=.*$`)

func (s *site) command(program []string, dir, playbook string) *exec.Cmd {
	// Kubespray asks for ansible-core 2.18. From 2.19 on, its templates for the last three would give null or text.
	const settings = `{"minimal_ansible_version": "2.17.0", "maximal_ansible_version": "2.22.0", "base": "", "head": "",
		"ssl_ca_dirs": ["/usr/share/ca-certificates"]}`
	command := exec.Command(program[0], slices.Concat(program[1:],
		[]string{"-i", dir + "/hosts", "--become", "-e", settings, playbook})...)
	command.Dir = s.sources
	command.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "PYTHONDONTWRITEBYTECODE=1", "ANSIBLE_CACHE_PLUGIN_CONNECTION="+dir+"/facts",
		"XDG_STATE_HOME="+dir, "XDG_CONFIG_HOME="+dir,
		"ANSIBLE_SSH_CONTROL_PATH_DIR="+dir,
		"ANSIBLE_ALLOW_BROKEN_CONDITIONALS=true") // from 2.19 on, some of its conditions are otherwise errors
	return command
}

// build runs cluster.yml, and returns its time and its recap.
func (s *site) build(b *testing.B, program []string, dir string) (time.Duration, string) {
	command, start := s.command(program, dir, "cluster.yml"), time.Now()
	out, err := command.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", program[0], err, out[max(0, len(out)-8000):])
	}
	if _, slowest, _ := strings.Cut(string(out), "TASKS RECAP"); len(program) > 1 { // Kubespray's settings turn on profile_tasks
		fmt.Printf("Slipway's slowest tasks %s", slowest)
	}
	return time.Since(start), strings.Join(recapPattern.FindAllString(string(out), -1), "\n")
}

// verify has a pod on one host fetch a page from a pod on the other, by its Service's name.
func (s *site) verify(b *testing.B) {
	s.Run(b, "node1", `export KUBECONFIG=/etc/kubernetes/admin.conf PATH=$PATH:/usr/local/bin
		kubectl wait --for=condition=Ready --timeout=120s --all node
		kubectl wait --for=condition=Ready --timeout=120s --all pod -n kube-system
		start() { name=$1 node=$2; shift 2
			kubectl run $name --image=`+s.address+`/library/busybox:debian --overrides='{"spec": {"nodeName": "'$node'"}}' "$@"; }
		start server node2 --port=80 --expose -- sh -c 'echo served >/tmp/index.html; httpd -f -h /tmp'
		start client node1 --restart=Never -- sh -c 'until timeout 2 wget -qO- server.default.svc.cluster.local | grep served; do sleep 1; done'
		kubectl wait --for=jsonpath={.status.phase}=Succeeded --timeout=90s pod/client || { kubectl logs --tail=5 client; exit 1; }
		kubectl delete --now pod/client pod/server service/server`)
}

// planUpgrade plans upgrade-cluster.yml, which the cluster must not notice.
func (s *site) planUpgrade(b *testing.B, slipway, dir string) {
	state := func() string {
		const everywhere = `export PATH=$PATH:/usr/local/bin; crictl ps -q | sort; systemctl show -P MainPID kubelet containerd
			find /etc /usr/local -type f -exec cksum {} + | sort | cksum
			`
		return s.Run(b, "node2", everywhere) + s.Run(b, "node1", everywhere+`systemctl show -P MainPID etcd
			kubectl --kubeconfig /etc/kubernetes/admin.conf get node,pod,daemonset,deployment,configmap,secret -A \
				-o custom-columns=:.metadata.uid,:.metadata.generation,:.spec.unschedulable`)
	}
	before, command := state(), s.command([]string{slipway, "plan"}, dir, "upgrade-cluster.yml")
	out, _ := command.CombinedOutput()
	if code := command.ProcessState.ExitCode(); code != 0 && code != 2 {
		b.Errorf("the plan ended with %d", code)
	}
	fmt.Printf("The plan of upgrade-cluster.yml:\n%s\n", out)
	if after := state(); after != before {
		b.Errorf("the plan has changed the cluster from\n%s\nto\n%s", before, after)
	}
}

func BenchmarkKubespray(b *testing.B) {
	slipway, _ := filepath.Abs("../../bin/slipway") // a missing program fails its first run
	contenders := [][]string{{slipway, "play"}}
	for peer := range strings.FieldsSeq(cmp.Or(os.Getenv("BENCH_PEERS"), "ansible-playbook")) {
		if about, err := exec.Command(peer, "--version").CombinedOutput(); err != nil || strings.Contains(string(about), "slipway") {
			b.Fatalf("the peer %s is not an Ansible that runs: %v\n%s", peer, err, about)
		}
		contenders = append(contenders, []string{peer})
	}
	s := newSite(b)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nProgram\tfresh build\tto Slipway's\tsecond run\tto Slipway's")
	var ours [2]time.Duration
	var ourRecaps string
	for i, program := range contenders {
		dir := s.reset(b)
		fresh, freshRecap := s.build(b, program, dir)
		s.verify(b)
		second, secondRecap := s.build(b, program, dir)
		if recaps := freshRecap + "\n" + secondRecap; i == 0 {
			ours, ourRecaps = [2]time.Duration{fresh, second}, recaps
			fmt.Printf("Slipway's runs:\n%s\n", recaps)
			s.planUpgrade(b, slipway, dir)
		} else if recaps != ourRecaps {
			b.Errorf("%s did other work than Slipway:\n%s\nagainst\n%s", program[0], recaps, ourRecaps)
		} else {
			_, adopted := s.build(b, contenders[0], dir)
			b.Logf("The second run of %s, and then Slipway on the same cluster:\n%s\n%s", program[0], secondRecap, adopted)
		}
		fmt.Fprintf(table, "%s\t%.1f s\t%.1f\t%.1f s\t%.1f\n", program[0],
			fresh.Seconds(), float64(fresh)/float64(ours[0]), second.Seconds(), float64(second)/float64(ours[1]))
	}
	if err := table.Flush(); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(ours[0]), "ns/op")
}
