- name: Write the node's files
  template: {src: "{{ item.template }}", dest: "{{ item.path }}", mode: "0644"}
  loop: "{{ node_files }}"
  loop_control: {label: "{{ item.path }}"}
  diff: "{{ ansible_diff_mode and shows_stock_files }}"
