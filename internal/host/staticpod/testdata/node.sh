# Gives a lab host containerd, an image, and a kubelet whose API server is not there yet.
set -eu
apt-get install -y -qq --no-install-recommends containerd runc busybox-static openssl >/dev/null
cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.invalid/busybox:1"
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
END
systemctl restart containerd

mkdir -p /tmp/image/bin /etc/kubernetes/manifests
cd /tmp/image
cp /bin/busybox bin/
for name in sh sleep cat grep; do ln -sf busybox bin/$name; done
tar cf layer.tar bin
printf '{"architecture": "%s", "os": "linux", "config": {"Entrypoint": ["sleep", "9999"], "Env": ["PATH=/bin"]},
  "rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]}}' "$(dpkg --print-architecture)" "$(sha256sum <layer.tar | cut -c1-64)" >config.json
echo '[{"Config": "config.json", "RepoTags": ["lab.invalid/busybox:1"], "Layers": ["layer.tar"]}]' >manifest.json
tar c manifest.json config.json layer.tar | ctr -n k8s.io images import -

cd /etc/kubernetes
openssl genrsa -out accounts.key 2048
echo 'node-token,system:node:node1,node1,system:nodes' >tokens
cat >kubelet.conf <<END
current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: "https://127.0.0.1:6443", insecure-skip-tls-verify: true}}]
users: [{name: a, user: {token: node-token}}]
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /etc/kubernetes/manifests
cgroupDriver: systemd
failSwapOn: false
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
imageGCHighThresholdPercent: 100
END
systemd-run --unit kubelet /srv/kubelet/kubelet --config /etc/kubernetes/kubelet.yaml --kubeconfig /etc/kubernetes/kubelet.conf
