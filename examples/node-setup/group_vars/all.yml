root: "{{ scratch }}/{{ inventory_hostname }}"
cluster_name: harbour
control_planes: "{{ groups.all[:3] }}"
is_control_plane: "{{ inventory_hostname in control_planes }}"
node_number: "{{ groups.all.index(inventory_hostname) + 1 }}"
node_address: "192.0.2.{{ node_number }}"
needed_programs: [sh, tar, sed]
kernel_modules: [overlay, br_netfilter, nf_conntrack, vxlan]
kernel_settings:
  net.ipv4.ip_forward: 1
  net.bridge.bridge-nf-call-iptables: 1
  fs.inotify.max_user_watches: 524288
  vm.max_map_count: 262144
  kernel.pid_max: 4194304
mirrors:
  - {registry: images.example.com, mirror: "https://mirror.example.com/images"}
  - {registry: tools.example.org, mirror: "https://mirror.example.com/tools"}
kubelet_defaults: {maxPods: 110, cgroupDriver: systemd, systemReserved: {cpu: 100m, memory: 256Mi}}
kubelet_for_control_planes: {maxPods: 40, systemReserved: {memory: 1Gi}}
