//go:build cluster

package live

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/cluster/standin"
)

// workInPod runs a play in the web server's pods through kubectl, and uses the modules that need a kubelet.
func workInPod(s site) {
	pods := strings.Fields(s.kubectl("get", "pods", "-l", "app=web", "-o", "jsonpath={.items[*].metadata.name}"))
	if left := s.playInPod(pods[0]); !regexp.MustCompile(`^/var/tmp/slipway-0\n/var/tmp/slipway-0/undo-[\w-]+$`).MatchString(left) {
		s.Errorf("only what 'undo' needs should stay in the pod, which has:\n%s", left)
	}
	s.expect(s.playInPod(pods[1], "SLIPWAY_NO_UNDO=1"), "")
}

// playInPod returns the folders of Slipway's that stay in the pod, and what is directly in them.
func (s site) playInPod(pod string, environment ...string) (left string) {
	play, err := os.ReadFile("testdata/pod.yml")
	if err != nil {
		s.Fatal(err)
	}
	s.write(pod+"/pod.yml", string(play))
	s.write(pod+"/files/tree/inner/a.txt", "from the controller\n")
	command := s.command("play", "-i", "web,", "-e", "pod="+pod, pod+"/pod.yml")
	command.Env = append(command.Env, "KUBECONFIG="+filepath.Join(s.dir, "lab.kubeconfig"), "HOME="+s.dir,
		"PATH="+standin.Programs(s, standin.Kubernetes)+":"+os.Getenv("PATH"))
	command.Env = append(command.Env, environment...)
	output, err := command.CombinedOutput()
	if s.Log(string(output)); err != nil {
		s.Fatal(err)
	}
	s.expect(s.kubectl("exec", pod, "--", "cat", "/tmp/greeting", "/tmp/tree/inner/a.txt"), "hello from web\nfrom the controller")
	return s.kubectl("exec", pod, "--", "sh", "-c", "find /tmp /var/tmp -maxdepth 2 -path '*/slipway*' 2>/dev/null; true")
}
