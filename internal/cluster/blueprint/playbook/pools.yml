- name: Pools
  hosts: slipway_first
  gather_facts: false
  become: true
  roles: [common]
  tasks:
    - import_role: {name: containerd, tasks_from: sandbox}

    - include_role: {name: pool}
      loop: "{{ cluster.pools }}"
      loop_control: {loop_var: pool, label: "{{ pool.name }}"}
