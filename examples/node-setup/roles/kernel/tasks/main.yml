- name: List the modules to load
  copy: {dest: "{{ root }}/etc/modules-load.d/{{ item }}.conf", content: "{{ item }}\n", mode: "0644"}
  loop: "{{ kernel_modules }}"
- name: Set the kernel's parameters
  lineinfile:
    path: "{{ root }}/etc/sysctl.d/cluster.conf"
    regexp: "^{{ item.key | regex_escape }} ="
    line: "{{ item.key }} = {{ item.value }}"
    create: true
    mode: "0644"
  loop: "{{ kernel_settings | dict2items }}"
  notify: Load the parameters
- name: Start from a table of file systems
  copy: {dest: "{{ root }}/etc/fstab", content: "/dev/vda1 / ext4 defaults 0 1\n/dev/vda2 none swap sw 0 0\n", force: false, mode: "0644"}
- name: Turn swap off in it
  replace: {path: "{{ root }}/etc/fstab", regexp: '^(/\S+ none swap .*)$', replace: '# \1'}
- name: Raise the limits
  template: {src: limits.conf.j2, dest: "{{ root }}/etc/limits.conf", mode: "0644"}
