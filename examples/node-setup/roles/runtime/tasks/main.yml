- name: Configure the runtime
  template: {src: runtime.toml.j2, dest: "{{ root }}/etc/runtime/config.toml", mode: "0644"}
  notify: Restart the runtime
- name: Name the mirrors
  copy: {dest: "{{ root }}/etc/runtime/mirrors/{{ item.registry }}", content: "{{ item | to_nice_json }}\n", mode: "0644"}
  loop: "{{ mirrors }}"
  loop_control: {label: "{{ item.registry }}"}
  notify: Restart the runtime
- name: Unpack it, once
  shell: echo 1.0 >{{ root }}/etc/runtime/version
  args: {creates: "{{ root }}/etc/runtime/version"}
- name: Enable it
  file: {src: ../runtime/config.toml, path: "{{ root }}/etc/units/runtime", state: link}
- name: Let it restart now
  meta: flush_handlers
- name: Wait until it answers
  command: cat {{ root }}/etc/runtime/version
  register: version
  until: version.stdout == '1.0'
  changed_when: false
