- name: Check the release's number
  assert:
    that: release is version('2.0', '>=')
    quiet: true

- name: Make the folders
  file:
    path: "{{ root }}/{{ item }}"
    state: directory
    mode: "0755"
  loop: [etc/security, srv, log]

- name: Raise the limits
  lineinfile:
    path: "{{ root }}/etc/security/limits.conf"
    regexp: '^\* - {{ item.key }} '
    line: "* - {{ item.key }} {{ item.value }}"
    create: true
    mode: "0644"
  loop: "{{ limits | dict2items }}"

- name: Write the greeting
  copy:
    dest: "{{ root }}/etc/motd"
    content: "{{ inventory_hostname }}.{{ domain }} runs {{ ansible_system }} on {{ ansible_architecture }}\n"
    mode: "0644"

- name: Look for the maintenance flag
  stat:
    path: "{{ root }}/etc/maintenance"
  register: maintenance

- name: Leave a host under maintenance alone
  fail:
    msg: "{{ inventory_hostname }} is under maintenance"
  when: maintenance.stat.exists
