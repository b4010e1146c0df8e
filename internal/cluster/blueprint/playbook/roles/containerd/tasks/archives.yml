- name: Send containerd, runc and the CNI plugins
  copy: {src: "{{ item.path }}", dest: "{{ transit_dir }}/{{ item.name }}", mode: "0600"}
  diff: false
  loop: "{{ node.missing_runtime | selectattr('path') }}"
  loop_control: {label: "{{ item.name }}"}

- name: Download containerd, runc and the CNI plugins
  get_url: {url: "{{ item.url }}", checksum: "sha256:{{ item.checksum_url }}", dest: "{{ transit_dir }}/{{ item.name }}", mode: "0600",
    timeout: 60}
  loop: "{{ node.missing_runtime | rejectattr('path') }}"
  loop_control: {label: "{{ item.name }}"}
  register: download
  until: download is succeeded
  retries: 2
  delay: 1
  when: not ansible_check_mode
