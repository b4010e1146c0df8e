# What Kubespray must be told on a lab. The benchmark adds `mirror`, and each file's URL and checksum.
ip: "{{ ansible_host }}"
upstream_dns_servers: ["{{ ansible_host }}"] # there must be one

kube_version: 1.34.3
etcd_version: 3.6.5
crictl_version: 1.34.0
coredns_version: 1.8.4
containerd_version: 1.6.20
runc_version: 1.1.5
cni_version: 1.1.1
nginx_image_tag: debian
image_command_tool: crictl

kube_image_repo: "{{ mirror }}"
docker_image_repo: "{{ mirror }}"
containerd_registries_mirrors:
  - prefix: "{{ mirror }}"
    server: "http://{{ mirror }}"
    mirrors: [{host: "http://{{ mirror }}", capabilities: [pull, resolve]}]

# The registries have no images of Calico or of these add-ons.
kube_network_plugin: cni
enable_dns_autoscaler: false
enable_nodelocaldns: false

# A lab's hosts share the machine's kernel, and may not load modules or raise its limits.
kube_proxy_mode: iptables
kube_proxy_conntrack_max_per_core: 0
kubelet_protect_kernel_defaults: false
kubelet_fail_cgroup_v1: false
kubelet_fail_swap_on: false
kubelet_swap_behavior: NoSwap
containerd_base_runtime_spec_rlimit_nofile: 16384

# The template for containerd 1 needs two keys that the default lacks, and has no variable for the OOM score.
containerd_runc_runtime:
  {name: runc, type: io.containerd.runc.v2, engine: "", root: "", base_runtime_spec: cri-base.json,
   options: {SystemdCgroup: "true", BinaryName: "{{ bin_dir }}/runc"}}
containerd_max_container_log_line_size: "16384\n    restrict_oom_score_adj = true"
