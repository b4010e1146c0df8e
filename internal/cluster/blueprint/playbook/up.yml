# Brings the hosts to what cluster.yml says. Any failure stops the run; the next one goes on from there.
- name: Hand over the API's address
  hosts: slipway_leaving
  <<: &play {gather_facts: false, become: true, any_errors_fatal: true}
  roles: [common]
  tasks:
    - name: Stop keepalived
      systemd: {name: keepalived, state: stopped, enabled: false}
      when: cluster.api.floating and cluster.leaving[inventory_hostname].ours and cluster.leaving[inventory_hostname].member

    - import_role: {name: network, tasks_from: control_planes}
      vars: {admitted: "{{ cluster.admitted }}"}
      when: cluster.leaving[inventory_hostname].ours

- name: Hosts
  hosts: slipway_nodes
  <<: *play
  roles: [common, host]

- name: Certificates
  hosts: slipway_control_planes
  <<: *play
  roles: [common, certificates, steward]

- name: Load balancer
  hosts: slipway_control_planes
  <<: *play
  roles: [common, {role: balancer, when: cluster.api.floating}]

- name: containerd
  hosts: slipway_new
  <<: *play
  roles: [common, containerd]

# A configuration that containerd does not start with must not stop every node.
- name: containerd, batch by batch
  hosts: slipway_nodes:!slipway_new
  <<: *play
  serial: [1, "{{ slipway_worker_batch }}"]
  roles: [common, containerd]

- name: Members that are down
  hosts: slipway_down
  <<: *play
  serial: 1
  roles: [common, remove]

# Those of a new cluster, or of one that is down, need each other to start.
- name: etcd and the control plane
  hosts: slipway_together
  <<: *play
  roles: [common, control_plane]

- name: etcd and the control plane, host by host
  hosts: slipway_in_turn
  <<: *play
  serial: 1
  roles: [common, control_plane]

- name: Cluster settings
  hosts: slipway_control_planes
  <<: *play
  roles: [common, settings]
  tasks:
    - import_role: {name: worker, tasks_from: invite}
      when: is_first and groups.slipway_joining and not ansible_check_mode

- name: New workers
  hosts: slipway_joining
  <<: *play
  roles: [common, worker]

- name: Workers
  hosts: slipway_workers:!slipway_joining
  <<: *play
  serial: "{{ slipway_worker_batch }}"
  roles: [common]
  tasks:
    - import_role: {name: worker, tasks_from: reconfigure}

- name: Pod network
  hosts: slipway_nodes
  <<: *play
  roles: [common, network]
  tasks:
    # A new cluster has no traffic to disturb, so Traefik starts while the checks below wait.
    - import_role: {name: addons, tasks_from: ingress}
      when: is_first and cluster.founding and not cluster.restore and cluster.addons.traefik.enabled and not ansible_check_mode

- name: DNS
  hosts: slipway_nodes
  <<: *play
  roles: [common, dns]

- name: Safeguards
  hosts: slipway_nodes
  <<: *play
  roles: [common, {role: safeguards, when: not ansible_check_mode}]

- name: Hosts that leave
  hosts: slipway_leaving:!slipway_down
  <<: *play
  serial: 1
  roles: [common, remove]

- name: Shut out the control planes that have left
  hosts: slipway_forgetting
  <<: *play
  roles: [common]
  tasks:
    - import_role: {name: network, tasks_from: control_planes}
      vars: {admitted: "{{ cluster.staying }}"}
