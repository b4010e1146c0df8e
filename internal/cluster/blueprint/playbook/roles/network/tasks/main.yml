- name: Label the nodes
  k8s: {kubeconfig: "{{ admin_config }}", apply: true, server_side_apply: "{{ server_side }}", definition: "{{ cluster.node_objects }}"}
  when: is_first and api_answers

- include_tasks: "{{ 'builtin.yml' if cluster.network.plugin in ['routes', 'vxlan'] else 'manifest.yml' }}"

- name: Check that every node is ready
  command: /usr/local/bin/kubectl --kubeconfig {{ admin_config }} wait --for condition=Ready --timeout {{ slipway_patience | int }}s node {{ groups.slipway_nodes | join(' ') }}
  changed_when: false
  when: is_first and not ansible_check_mode
