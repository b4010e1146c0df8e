# Slipway sets "cluster" from cluster.yml and from what survey.yml has found.
node: "{{ cluster.nodes[inventory_hostname] }}"
is_first: "{{ inventory_hostname == cluster.first }}"

state_dir: /var/lib/slipway/cluster
program_dir: /opt/slipway/kubernetes-{{ cluster.version }}
transit_dir: /var/cache/slipway
kubeadm_config: /etc/kubernetes/kubeadm.yml
admin_config: /etc/kubernetes/admin.conf
# What kubeadm and this blueprint write under /etc/kubernetes. Any other file is the operator's, such as an encryption key.
kubeadm_files: >-
  {{ ['(admin|super-admin|controller-manager|scheduler|kubelet|bootstrap-kubelet)[.]conf', 'kubeadm(-new)?[.]yml',
      'manifests/(etcd|kube-apiserver|kube-controller-manager|kube-scheduler)[.]yaml', 'manifests/[.]kubelet-keep', 'tmp/.*', 'pki[.]new/.*',
      'pki/(ca|sa|apiserver|apiserver-(kubelet|etcd)-client|front-proxy-(ca|client))[.](crt|key|pub)',
      'pki/etcd/(ca|server|peer|healthcheck-client)[.](crt|key)'] | join('|') }}
image_repository: "{{ cluster.registry or 'registry.k8s.io' }}"
pause_image: "{{ kubeadm_images.stdout_lines | default([]) | select('search', '/pause:') | first | default(image_repository ~ '/pause') }}"

# A plan of a cluster that does not answer yet can ask it nothing.
api_answers: "{{ cluster.api_is_up or not ansible_check_mode }}"
polls: "{{ slipway_patience | int * 2 }}"
server_side: {field_manager: slipway, force_conflicts: true}
# With -v a task shows its result, which may hold a Secret. A diff masks those.
shows_results: "{{ ansible_verbosity > 0 }}"

# Roles take these as options. An inventory's variable of the same name must not stand in for one.
inputs: ""
again: false
body: {}
accepted: [200]
through: "{{ inventory_hostname }}"
changes: false
etcd_members: []
etcd_flags: {}
drained_node: "{{ inventory_hostname }}"

# A lab's hosts share the machine's kernel and disk.
kubeadm_tolerance: "{{ '--ignore-preflight-errors SystemVerification' if cluster.lab else '' }}"
lab_kubelet_config:
  failCgroupV1: false
  imageGCHighThresholdPercent: 100
  evictionHard: {nodefs.available: 0%, imagefs.available: 0%, nodefs.inodesFree: 0%}
kubelet_config: >-
  {{ {'failSwapOn': false} | combine(lab_kubelet_config if cluster.lab else {}, slipway_kubelet_config, recursive=true) }}
kube_proxy_config: >-
  {{ ({'conntrack': {'maxPerCore': 0}} if cluster.lab else {}) | combine(slipway_kube_proxy_config, recursive=true) }}

# These are the same on every node.
node_files:
  - {template: step.sh, path: /opt/slipway/step.sh}
  - {template: modules.conf, path: /etc/modules-load.d/kubernetes.conf}
  - {template: sysctl.conf, path: /etc/sysctl.d/90-kubernetes.conf}
  - {template: kubelet.service, path: /etc/systemd/system/kubelet.service}
network_files:
  - {template: pod-network.sh, path: /opt/slipway/pod-network.sh}
  - {template: pod-network.service, path: /etc/systemd/system/slipway-pod-network.service}
  - {template: pod-network.timer, path: /etc/systemd/system/slipway-pod-network.timer}
pool_files:
  - {template: containerd.toml, path: /etc/containerd/config.toml}
  - {template: join.sh, path: /opt/slipway/join.sh}
