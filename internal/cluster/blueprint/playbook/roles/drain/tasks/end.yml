- name: Let pods back
  k8s:
    kubeconfig: "{{ admin_config }}"
    state: patched
    kind: Node
    name: "{{ node.name }}"
    merge_type: merge
    definition: {metadata: {annotations: {slipway/upgrading: null}}, spec: {unschedulable: null}}
  delegate_to: "{{ cluster.first }}"
  when: not node.stays_cordoned
