//go:build lab

package kubespray

import (
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/cluster/standin"
)

// stock fills a mirror with all that Kubespray downloads. testdata/group_vars/all/lab.yml repeats the versions.
func stock(b *testing.B) standin.Mirror {
	made, done := standin.Workshop(b, standin.Programs(b, standin.Kubernetes, "crictl"),
		strings.Fields("containerd runc containernetworking-plugins iptables nginx libnginx-mod-stream busybox-static")...)
	defer done()
	m := standin.Mirror{"/v2/": nil}
	for _, name := range []string{"kubelet", "kubeadm", "kubectl", "runc"} {
		m["/"+name] = made("cat $(command -v " + name + ")")
	}
	for name, script := range map[string]string{
		"containerd": "cd /usr; tar c bin/containerd* bin/ctr", "cni": "tar c -C /usr/lib/cni .", "crictl": "tar c -C /usr/local/bin crictl",
		"etcd": "tar c -C /usr/local/bin --transform 's,^,etcd-" + standin.Etcd + "-linux-amd64/,' etcd etcdctl etcdutl", "nerdctl": "nerdctl_stand_in",
	} {
		m["/"+name] = standin.Compress(made(script))
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		m.AddImage(name+":v"+standin.Kubernetes, made("layer "+name))
	}
	busybox := made("busybox_layer")
	m.AddImage("kube-proxy:v"+standin.Kubernetes, made("kube_proxy_layer"))
	m.AddImage("coredns/coredns:v1.8.4", made("layer coredns"), "coredns")
	m.AddImage("library/nginx:debian", made("nginx_layer"), "nginx", "-g", "daemon off; load_module /usr/lib/nginx/modules/ngx_stream_module.so;")
	m.AddImage("pause:3.10.1", busybox, "sleep", "2147483647")
	m.AddImage("library/busybox:debian", busybox)
	return m
}
