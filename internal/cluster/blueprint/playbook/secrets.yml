# Every API server writes with the newest key by now. The older ones go only once etcd shows that nothing needs them.
- name: Secrets
  hosts: slipway_first
  <<: &play {gather_facts: false, become: true, any_errors_fatal: true}
  roles: [common]
  tasks:
    - name: Encrypt every Secret with the newest key
      command: flock {{ step_lock }} {{ steward }} agent steward reencrypt

- name: Older keys
  hosts: slipway_control_planes
  <<: *play
  serial: 1
  roles: [common]
  tasks:
    - name: Clear the old text from etcd's database
      command: flock {{ step_lock }} {{ steward }} agent steward defragment

    - import_role: {name: control_plane, tasks_from: health}

    - name: Drop the older keys
      copy: {content: "{{ cluster.final_keyring | b64decode | string }}", dest: "{{ keyring_file }}", mode: "0600"}
      diff: false
      no_log: true
