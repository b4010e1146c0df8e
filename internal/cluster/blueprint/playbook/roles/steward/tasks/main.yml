# The steward is the program of Slipway's agent, which is this task's parent.
- name: Write the steward's settings
  vars:
    settings:
      format: 1
      control_planes: "{{ dict(groups.slipway_control_planes | zip(groups.slipway_control_planes
        | map('extract', cluster.nodes, 'address'))) }}"
      api_names: "{{ [cluster.api.address] + cluster.api.names }}"
      services: "{{ cluster.network.services }}"
      backups: "{{ cluster.backups }}"
  copy: {content: "{{ settings | to_nice_json(indent=2) }}\n", dest: "{{ state_dir }}/steward.json", mode: "0600"}
  diff: "{{ ansible_diff_mode and not cluster.backups.send }}" # the command may hold a password
  no_log: "{{ shows_results }}"

- name: Write the steward's units
  template: {src: "{{ item }}", dest: "/etc/systemd/system/slipway-{{ item }}", mode: "0644"}
  loop: [steward.service, backup.service, backup.timer]
  diff: "{{ ansible_diff_mode and shows_stock_files }}"
  register: units

- import_role: {name: step}
  vars:
    title: Start the steward, and schedule backups
    step: steward
    inputs: "{{ units.results | map(attribute='checksum', default='') | list }}"
    again: "{{ not node.has_this_steward }}"
    script: |
      install /proc/$PPID/exe {{ steward }}.new
      sync {{ steward }}.new
      mv {{ steward }}.new {{ steward }}
      {% if cluster.backups.schedule %}
      systemctl -q enable slipway-steward slipway-backup.timer
      systemctl restart slipway-steward slipway-backup.timer
      {% else %}
      systemctl -q disable --now slipway-backup.timer
      systemctl reset-failed slipway-backup.service 2>/dev/null || true
      systemctl -q enable slipway-steward
      systemctl restart slipway-steward
      {% endif %}

- name: Keep the steward and the backups' timer running
  systemd: {name: "{{ item }}", state: started}
  loop: "{{ ['slipway-steward'] + (['slipway-backup.timer'] if cluster.backups.schedule else []) }}"
  when: not ansible_check_mode or node.has_this_steward
