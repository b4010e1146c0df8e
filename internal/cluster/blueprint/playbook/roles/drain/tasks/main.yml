- name: Drain the node
  k8s_drain:
    kubeconfig: "{{ admin_config }}"
    name: "{{ drained_node }}"
    delete_options: >-
      {{ {'ignore_daemonsets': true, 'delete_emptydir_data': true, 'wait_sleep': 1, 'wait_timeout': slipway_patience | int}
         | combine(slipway_drain_options) }}
  delegate_to: "{{ cluster.first }}"
  register: drained
  failed_when: drained is failed or drained.remaining_pods is defined
