# Every API server goes first, since no kubelet may be newer than one. Slipway runs up.yml afterwards.
- name: Programs and images
  hosts: slipway_outdated
  <<: &play {gather_facts: false, become: true, any_errors_fatal: true}
  roles: [common]
  tasks:
    - import_role: {name: host, tasks_from: files}
    - import_role: {name: host, tasks_from: programs}
    - import_role: {name: containerd, tasks_from: images}

- name: Control plane
  hosts: slipway_control_planes:&slipway_outdated
  <<: *play
  serial: 1
  roles: [common]
  tasks:
    - import_role: {name: step}
      vars:
        title: Upgrade etcd and the control plane
        step: upgrade
        inputs: "{{ cluster.version }}"
        script: |
          echo {{ cluster.version }} >{{ state_dir }}/upgrading
          mkdir -p -m 700 {{ patches_dir }}
          {% if inventory_hostname == groups.slipway_control_planes[0] %}
          {{ program_dir }}/kubeadm upgrade apply --yes v{{ cluster.version }} --patches {{ patches_dir }} {{ kubeadm_tolerance }}
          {% else %}
          {{ program_dir }}/kubeadm upgrade node --patches {{ patches_dir }} {{ kubeadm_tolerance }}
          {% endif %}

    - import_role: {name: control_plane, tasks_from: health}

- name: The control planes' kubelets
  hosts: slipway_control_planes:&slipway_outdated
  <<: *play
  serial: 1
  roles: [common, upgrade_kubelet]

- name: Workers
  hosts: slipway_workers:&slipway_outdated
  <<: *play
  serial: "{{ slipway_worker_batch }}"
  roles: [common, upgrade_kubelet]
