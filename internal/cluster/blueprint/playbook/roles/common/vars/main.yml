# Slipway sets "cluster" from cluster.yml and from what survey.yml has found.
node: "{{ cluster.nodes[inventory_hostname] }}"
is_first: "{{ inventory_hostname == cluster.first }}"

state_dir: /var/lib/slipway/cluster
program_dir: /opt/slipway/kubernetes-{{ cluster.version }}
runtime_dir: /opt/slipway/{{ cluster.runtime }}
steward: /opt/slipway/steward
transit_dir: /var/cache/slipway
# A command holds this while it changes the host, mostly through step.sh.
step_lock: /run/slipway-cluster.lock
kubeadm_config: /etc/kubernetes/kubeadm.yml
patches_dir: /etc/kubernetes/slipway/patches
admin_config: /etc/kubernetes/admin.conf
# What kubeadm and this blueprint write under /etc/kubernetes. Any other file is the operator's, such as an encryption key.
kubeadm_files: >-
  {{ ['(admin|super-admin|controller-manager|scheduler|kubelet|bootstrap-kubelet)[.]conf', 'kubeadm(-new)?[.]yml',
      'manifests/(etcd|kube-apiserver|kube-controller-manager|kube-scheduler)[.]yaml', 'manifests/[.]kubelet-keep',
      'tmp/.*', 'pki[.]new/.*', 'slipway/.*',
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

# A host that joins gets the files that the others have, which would only lengthen a plan.
shows_stock_files: "{{ cluster.founding or not node.new }}"

# Roles take these as options. An inventory's variable of the same name must not stand in for one.
inputs: ""
again: false
watches: []
is_user_data: false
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
  {{ {'failSwapOn': false, 'serverTLSBootstrap': true}
     | combine({'systemReserved': cluster.reserved} if cluster.reserved else {}, lab_kubelet_config if cluster.lab else {},
               slipway_kubelet_config, recursive=true) }}
kube_proxy_config: >-
  {{ ({'conntrack': {'maxPerCore': 0}} if cluster.lab else {}) | combine(slipway_kube_proxy_config, recursive=true) }}

keyring_file: /etc/kubernetes/pki/slipway/secrets.json
usual_apiserver_args:
  audit-policy-file: /etc/kubernetes/slipway/audit.yml
  audit-log-path: /var/log/kubernetes/audit/audit.log
  audit-log-maxage: 30
  audit-log-maxbackup: 10
  audit-log-maxsize: 100
  # A server that is to restart first lets the balancer notice, and then does not wait for its watchers.
  shutdown-delay-duration: 3s
  shutdown-send-retry-after: true
apiserver_args: >-
  {{ usual_apiserver_args | combine({'encryption-provider-config': keyring_file} if node.keys_state else {},
       {'kubelet-certificate-authority': '/etc/kubernetes/pki/ca.crt'} if cluster.verifies_kubelets else {}, slipway_apiserver_args) }}
audit_mounts:
  - {name: slipway, hostPath: /etc/kubernetes/slipway, mountPath: /etc/kubernetes/slipway, readOnly: true, pathType: Directory}
  - {name: audit, hostPath: /var/log/kubernetes/audit, mountPath: /var/log/kubernetes/audit, pathType: DirectoryOrCreate}
# A pod reads its files only as it starts. A change to these variables of its environment restarts it.
own_files_state: "{{ [{'name': 'SLIPWAY_FILES', 'value': cluster.control_plane.digest}] if cluster.control_plane.files else [] }}"
apiserver_state:
  - {name: SLIPWAY_KEYS, value: "{{ node.keys_state }}"}
  - {name: SLIPWAY_AUDIT, value: "{{ (lookup('file', 'audit.yml') | hash('sha256'))[:16] }}"}
control_plane_pods:
  apiServer: {flags: "{{ apiserver_args }}", mounts: "{{ audit_mounts + cluster.control_plane.mounts }}",
    env: "{{ apiserver_state + own_files_state }}"}
  controllerManager: {flags: "{{ slipway_controller_manager_args }}", mounts: "{{ cluster.control_plane.mounts }}",
    env: "{{ own_files_state }}"}
  scheduler: {flags: "{{ slipway_scheduler_args }}", mounts: "{{ cluster.control_plane.mounts }}", env: "{{ own_files_state }}"}

# Root on a node has its pods' accounts, and a pool's token adds a node. This part of a pod's spec is for an account that
# leads to every Secret. No node can give itself these labels.
file_hosts_only:
  tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: node-role.kubernetes.io/worker, operator: Exists}]
          - matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
off_pools: "{{ file_hosts_only if cluster.has_pools else {} }}"

# These are the same on every node.
node_files:
  - {template: step.sh, path: /opt/slipway/step.sh}
  - {template: modules.conf, path: /etc/modules-load.d/kubernetes.conf}
  - {template: sysctl.conf, path: /etc/sysctl.d/90-kubernetes.conf}
  - {template: kubelet.service, path: /etc/systemd/system/kubelet.service}
network_files:
  - {template: network.sh, path: /opt/slipway/network.sh}
  - {template: network.service, path: /etc/systemd/system/slipway-network.service}
pool_files:
  - {template: runtime.sh, path: /opt/slipway/runtime.sh}
  - {template: containerd.toml, path: /etc/containerd/config.toml}
  - {template: join.sh, path: /opt/slipway/join.sh}
