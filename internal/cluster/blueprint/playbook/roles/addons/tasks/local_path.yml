- name: Look for another default StorageClass
  k8s_info: {kubeconfig: "{{ admin_config }}", api_version: storage.k8s.io/v1, kind: StorageClass}
  register: classes

# Removing it leaves the volumes, and their folders on the nodes.
- name: Install or remove local-path storage
  vars:
    others: "{{ classes.resources | map(attribute='metadata') | rejectattr('name', 'eq', 'local-path')
      | map(attribute='annotations', default={}) }}"
    is_default: "{{ not others | map('dict2items') | flatten | select('eq', {'key': 'storageclass.kubernetes.io/is-default-class',
      'value': 'true'}) | list }}"
  k8s:
    kubeconfig: "{{ admin_config }}"
    state: "{{ 'present' if cluster.addons.local_path.enabled else 'absent' }}"
    apply: true
    server_side_apply: "{{ server_side }}"
    definition: "{{ lookup('template', 'local-path.yml') }}"
