- name: Read the lists of packages
  apt: {update_cache: true, lock_timeout: "{{ slipway_patience | int }}"}
  check_mode: false
  changed_when: false

- name: Look for updates
  apt: {upgrade: safe}
  check_mode: true
  register: pending
  changed_when: ansible_check_mode and pending.changed

- name: Ask whether a reboot is due
  command: &needs_reboot {argv: [sh, -c, "{{ lookup('file', 'needs_reboot.sh') }}"]}
  check_mode: false
  register: due
  changed_when: false

- name: Patch the host
  when: >-
    pending.stdout | default('') is search('(?m)^Inst ') or due.stdout or cluster.reboots or node.has_other_runtime or node.was_interrupted
  block:
    - import_role: {name: host, tasks_from: files}

    - import_role: {name: drain, tasks_from: begin}

    - name: Update the system
      apt: {upgrade: safe, lock_timeout: "{{ slipway_patience | int }}"}

    - include_role: {name: containerd, tasks_from: runtime}
      when: node.has_other_runtime

    - name: Ask again whether a reboot is due
      command: *needs_reboot
      check_mode: false
      register: due_now
      changed_when: false

    - name: Reboot
      reboot: {reboot_timeout: "{{ slipway_patience | int * 3 }}"}
      when: due_now.stdout or cluster.reboots

    - import_role: {name: control_plane, tasks_from: health}
      when: node.control_plane

    # The API may not have noticed a short absence, so the host is asked first.
    - import_role: {name: dns}

    - name: Check that the node is ready
      command: /usr/local/bin/kubectl --kubeconfig {{ admin_config }} wait --for condition=Ready --timeout 10s node {{ node.name }}
      delegate_to: "{{ cluster.first }}"
      register: ready
      until: ready.rc == 0
      retries: "{{ slipway_patience | int // 10 + 1 }}"
      delay: 1
      changed_when: false
      when: not ansible_check_mode

    - import_role: {name: drain, tasks_from: end}
