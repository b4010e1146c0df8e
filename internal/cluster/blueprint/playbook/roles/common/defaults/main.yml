# The blueprint's settings. Each layer wins over those before it: this file, the inventory,
# "vars" in cluster.yml, a host's own "vars", and -e.

# More flags for the control plane, without their dashes. A change restarts one host at a time.
slipway_apiserver_args: {}
slipway_controller_manager_args: {}
slipway_scheduler_args: {}

# More fields of the cluster's KubeletConfiguration and KubeProxyConfiguration.
slipway_kubelet_config: {}
slipway_kube_proxy_config: {}

# Text for the end of containerd's config.toml, such as a registry's mirror.
slipway_containerd_config: ""

# Where CoreDNS sends other names. The default is the nodes' own name servers.
slipway_dns_upstreams: "{{ ['/etc/resolv.conf'] if cluster.has_name_servers else [] }}"

# keepalived's router ID, from 1 to 255.
slipway_vrrp_id: "{{ cluster.api.address.split('.')[-1] | int % 255 + 1 }}"

# How many workers are drained or restarted at once: a number, or a share.
slipway_worker_batch: 20%

# More delete_options of k8s_drain. With "force: true" it also evicts pods that nothing would replace.
slipway_drain_options: {}

# Seconds to wait for each health check and each drain.
slipway_patience: 300

# Seconds to wait for a pool's instances to start and join.
slipway_pool_patience: 900
