# The node's entry goes last: while it is there, an interrupted removal is picked up again.
- vars:
    leaver: "{{ cluster.leaving[inventory_hostname] }}"
  block:
    - import_role: {name: drain}
      when: leaver.ready

    - import_role: {name: etcd_request}
      vars:
        title: Take it out of etcd
        path: /v3/cluster/member/remove
        body: {ID: "{{ leaver.member }}"}
        accepted: [200, 404]
        through: "{{ cluster.first }}"
        changes: true
      when: leaver.member

    - import_role: {name: reset}
      when: leaver.ours

    - name: Delete the node
      k8s: {kubeconfig: "{{ admin_config }}", state: absent, kind: Node, name: "{{ inventory_hostname }}"}
      delegate_to: "{{ cluster.first }}"
      register: deleted
      until: deleted is succeeded
      retries: "{{ polls }}"
      delay: 0.5
      when: leaver.registered
