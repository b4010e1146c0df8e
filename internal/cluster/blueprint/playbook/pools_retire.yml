- name: Pools
  hosts: slipway_first
  gather_facts: false
  become: true
  roles: [common]
  tasks:
    - include_role: {name: drain}
      loop: "{{ cluster.drained | default([]) }}"
      vars: {drained_node: "{{ item }}"}

    - name: Delete the nodes
      k8s: {kubeconfig: "{{ admin_config }}", state: absent, kind: Node, name: "{{ item }}"}
      loop: "{{ cluster.forgotten | default([]) }}"

    - name: Revoke the pool's token
      k8s: {kubeconfig: "{{ admin_config }}", state: absent, kind: Secret, namespace: kube-system, name: "{{ item }}"}
      loop: "{{ cluster.revoked | default([]) }}"
