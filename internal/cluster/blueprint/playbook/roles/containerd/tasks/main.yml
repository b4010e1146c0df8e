- import_tasks: sandbox.yml

# A node that has pods keeps its runtime until 'patch' or 'upgrade' has drained it.
- include_tasks: runtime.yml
  when: node.new and node.has_other_runtime

- name: Configure containerd
  template: {src: containerd.toml, dest: /etc/containerd/config.toml, mode: "0600", validate: containerd --config %s config dump}
  environment: &path {PATH: "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
  diff: "{{ ansible_diff_mode and shows_stock_files and 'auth' not in slipway_containerd_config }}" # a registry's password
  register: containerd_config

- import_role: {name: step}
  vars: {title: Restart containerd, step: containerd, inputs: "{{ containerd_config.checksum | default('') }}", script: start_containerd}

- name: Keep containerd running
  systemd: {name: containerd, state: started}
  when: not (ansible_check_mode and node.new)

- import_tasks: images.yml

- name: Check that containerd serves kubelet
  command: ctr plugins ls
  environment: *path
  register: plugins
  changed_when: false
  failed_when: plugins.stdout is not search('grpc.v1 +cri +\\S+ +ok')
  when: not ansible_check_mode
