- name: Taint the nodes
  command:
    argv: "{{ ['/usr/local/bin/kubectl', '--kubeconfig', admin_config, 'taint', '--overwrite', 'node', item.name] + item.taint_changes }}"
    creates: /nonexistent # so that a plan shows this task
  loop: "{{ cluster.nodes.values() | selectattr('taint_changes') if is_first and api_answers else [] }}"
  loop_control: {label: "{{ item.name }}"}

- name: Label the nodes
  k8s: {kubeconfig: "{{ admin_config }}", apply: true, server_side_apply: "{{ server_side }}", definition: "{{ cluster.node_objects }}"}
  when: is_first and api_answers

- import_tasks: nodes.yml

- include_tasks: manifest.yml
  when: is_first and api_answers and cluster.network.plugin in cluster.manifests

- import_tasks: policies.yml

- name: Check that every node is ready
  command: /usr/local/bin/kubectl --kubeconfig {{ admin_config }} wait --for condition=Ready --timeout {{ slipway_patience
    | int }}s node {{ groups.slipway_nodes | join(' ') }}
  changed_when: false
  when: is_first and cluster.runs_pods and not ansible_check_mode
