# A node that its owner had cordoned stays so. The annotation tells that from an interrupted upgrade's cordon.
- name: Note that the upgrade cordons the node
  command: /usr/local/bin/kubectl --kubeconfig {{ admin_config }} annotate --overwrite node {{ node.name }} slipway/upgrading=true
  delegate_to: "{{ cluster.first }}"
  when: not node.stays_cordoned

# With nowhere else for its pods to go, draining would only stop them.
- import_role: {name: drain}
  when: groups.slipway_nodes | length > 1

- import_role: {name: step}
  vars:
    title: Upgrade kubelet
    step: upgrade-kubelet
    inputs: "{{ cluster.version }}"
    script: |
      {% if not node.control_plane %}
      {{ program_dir }}/kubeadm upgrade node {{ kubeadm_tolerance }}
      {% endif %}
      use_programs {{ program_dir }}
      systemctl restart kubelet

- name: Check that the node is ready with the new release
  k8s_info: {kubeconfig: "{{ admin_config }}", kind: Node, name: "{{ node.name }}"}
  delegate_to: "{{ cluster.first }}"
  register: seen
  until:
    - seen.resources[0].status.nodeInfo.kubeletVersion | default('') == 'v' ~ cluster.version
    - seen.resources[0].status.conditions | selectattr('type', 'eq', 'Ready') | selectattr('status', 'eq', 'True') | list | length > 0
  retries: "{{ polls }}"
  delay: 0.5
  when: not ansible_check_mode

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

- name: Note the host's release, and delete the old one
  shell: |
    set -e
    echo {{ cluster.version }} >{{ state_dir }}/version
    rm -f {{ state_dir }}/upgrading
    find /opt/slipway -maxdepth 1 -name 'kubernetes-*' ! -path {{ program_dir }} -exec rm -r {} +
