- import_tasks: folders.yml

- name: Mark the host as this cluster's
  template: {src: identity, dest: "{{ state_dir }}/identity", mode: "0644"}

- name: Mark the restore as begun
  copy: {content: "", dest: "{{ state_dir }}/restoring", mode: "0644"}
  when: cluster.restore and node.control_plane

- import_tasks: files.yml

- import_role: {name: network, tasks_from: control_planes}
  vars: {admitted: "{{ cluster.admitted }}"}

- import_role: {name: step}
  vars:
    title: Prepare the kernel and systemd
    step: system
    inputs: "{{ query('template', 'sysctl.conf', 'kubelet.service') }}"
    script: |
      prepare_kernel
      systemctl -q enable kubelet

- include_tasks: packages.yml
  when: node.missing_packages

- import_tasks: programs.yml

- name: Put the programs on the path
  file: {src: "{{ program_dir }}/{{ item }}", dest: "/usr/local/bin/{{ item }}", state: link, force: true, follow: false}
  loop: [kubeadm, kubelet, kubectl]
