- name: Make the release's folder
  file:
    path: "{{ root }}/srv/{{ release }}"
    state: directory
    mode: "0755"

- name: Set up each service
  include_tasks: service.yml
  loop: "{{ services }}"
  loop_control:
    loop_var: service
    label: "{{ service.name }}"

- name: Switch to the release
  file:
    src: "{{ release }}"
    dest: "{{ root }}/srv/current"
    state: link
  notify: Restart the application

- name: Restart before the check
  meta: flush_handlers

- name: Check that it has started
  command: grep -c {{ release }} {{ root | quote }}/log/starts
  register: starts
  until: starts.rc == 0
  changed_when: false

- name: Find old releases
  find:
    paths: "{{ root }}/srv"
    file_type: directory
    excludes: "{{ release }}"
  register: old

- name: Remove them
  file:
    path: "{{ item.path }}"
    state: absent
  loop: "{{ old.files }}"
