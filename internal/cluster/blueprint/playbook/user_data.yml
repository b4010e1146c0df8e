- name: User data
  hosts: slipway_first
  gather_facts: false
  become: true
  roles: [common]
  vars:
    pool: "{{ cluster.pools[0] }}"
  tasks:
    - import_role: {name: containerd, tasks_from: sandbox}
    - import_role: {name: pool, tasks_from: user_data}
