//go:build cluster

package live

import (
	"os"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/cluster/standin"
)

// workInPod runs a play in one of the web server's pods through kubectl, and uses the modules that need a kubelet.
func workInPod(s site) {
	play, err := os.ReadFile("testdata/pod.yml")
	if err != nil {
		s.Fatal(err)
	}
	s.write("pod.yml", string(play))
	s.write("files/tree/inner/a.txt", "from the controller\n")
	pod := s.kubectl("get", "pods", "-l", "app=web", "-o", "jsonpath={.items[0].metadata.name}")
	command := s.command("play", "-i", "web,", "-e", "pod="+pod, "pod.yml")
	command.Env = append(command.Env, "KUBECONFIG="+filepath.Join(s.dir, "lab.kubeconfig"), "HOME="+s.dir,
		"PATH="+standin.Programs(s, standin.Kubernetes)+":"+os.Getenv("PATH"))
	s.Log(string(standin.Output(s, command)))
	s.expect(s.kubectl("exec", pod, "--", "cat", "/tmp/greeting", "/tmp/tree/inner/a.txt"), "hello from web\nfrom the controller")
	s.expect(s.kubectl("exec", pod, "--", "sh", "-c", "find /tmp /var/tmp -name 'slipway*' 2>/dev/null; true"), "")
}
