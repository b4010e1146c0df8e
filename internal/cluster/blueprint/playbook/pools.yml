- name: Pools
  hosts: slipway_first
  gather_facts: false
  become: true
  roles: [common]
  tasks:
    - import_role: {name: containerd, tasks_from: sandbox}

    - name: Let the pools' machines ask to join
      k8s: {kubeconfig: "{{ admin_config }}", apply: true, server_side_apply: "{{ server_side }}",
        definition: "{{ lookup('file', 'pool-rights.yml') }}"}
      when: api_answers and cluster.pools

    - include_role: {name: pool}
      loop: "{{ cluster.pools }}"
      loop_control: {loop_var: pool, label: "{{ pool.name }}"}
