- name: Let nodes see each other's addresses
  k8s:
    kubeconfig: "{{ admin_config }}"
    apply: true
    server_side_apply: "{{ server_side }}"
    definition:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: slipway-pod-network}
        rules: [{apiGroups: [""], resources: [nodes], verbs: [list, watch]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: slipway-pod-network}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slipway-pod-network}
        subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}]
  when: is_first and api_answers

- name: Wait until every node has a range for its pods
  k8s_info: {kubeconfig: "{{ admin_config }}", kind: Node}
  register: listed
  until: groups.slipway_nodes is subset(listed.resources | default([]) | selectattr('spec.podCIDR', 'defined')
    | map(attribute='metadata.name'))
  retries: "{{ polls }}"
  delay: 0.5
  when: is_first and not ansible_check_mode

- name: Write the network's files
  template: {src: "{{ item.template }}", dest: "{{ item.path }}", mode: "0644"}
  loop: "{{ network_files }}"
  loop_control: {label: "{{ item.path }}"}
  diff: "{{ ansible_diff_mode and shows_stock_files }}"
  register: network_written

- import_role: {name: step}
  vars:
    title: Connect the pods, and shut strangers out
    step: network
    inputs: ["{{ network_written.results | map(attribute='checksum', default='') | list }}", "{{ groups.slipway_nodes | sort }}"]
    script: |
      await {{ slipway_patience | int }} bash /opt/slipway/network.sh sync
      # This service takes the place of a timer that a host may have.
      if [[ -f /opt/slipway/pod-network.sh ]]; then
        systemctl -q disable --now slipway-pod-network.{timer,service} || true
        nft delete table ip slipway-tunnel 2>/dev/null || true
        rm -f /etc/systemd/system/slipway-pod-network.{timer,service} /opt/slipway/pod-network.sh
      fi
      systemctl -q enable slipway-network
      systemctl restart slipway-network

- name: Keep the network's service running
  systemd: {name: slipway-network, state: started}
  when: not ansible_check_mode or node.has_guard
