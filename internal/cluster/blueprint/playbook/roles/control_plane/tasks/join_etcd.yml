# The host joins as a learner, which has no vote, so a failure here cannot cost the quorum.
- name: Forget the member that lost its data
  when: node.lost_member
  block:
    - name: Stop its etcd
      file: {path: /etc/kubernetes/manifests/etcd.yaml, state: absent}

    - import_role: {name: etcd_request}
      vars:
        title: Remove it from etcd
        path: /v3/cluster/member/remove
        body: {ID: "{{ node.lost_member }}"}
        accepted: [200, 404]
        through: "{{ cluster.first }}"
        changes: true

- import_role: {name: etcd_request}
  vars: {title: List etcd's members, path: /v3/cluster/member/list, body: {linearizable: true}, through: "{{ cluster.first }}"}

- name: Remember them
  set_fact: {etcd_members: "{{ etcd_answer.json.members | default([]) }}"}

- when: not etcd_members | selectattr('peerURLs', 'contains', node.peer_url) | list
  block:
    - import_role: {name: etcd_request}
      vars:
        title: Add the host to etcd
        path: /v3/cluster/member/add
        body: {peerURLs: ["{{ node.peer_url }}"], isLearner: true}
        through: "{{ cluster.first }}"
        changes: true

    - name: Remember the new members
      set_fact: {etcd_members: "{{ etcd_answer.json.members | default([]) }}"}
