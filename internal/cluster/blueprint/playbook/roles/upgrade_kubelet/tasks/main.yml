- import_role: {name: drain, tasks_from: begin}

- include_role: {name: containerd, tasks_from: runtime}
  when: node.has_other_runtime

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

- import_role: {name: drain, tasks_from: end}

- name: Note the host's release, and delete the old one
  shell: |
    set -e
    echo {{ cluster.version }} >{{ state_dir }}/version
    rm -f {{ state_dir }}/upgrading
    find /opt/slipway -maxdepth 1 -name 'kubernetes-*' ! -path {{ program_dir }} -exec rm -r {} +
