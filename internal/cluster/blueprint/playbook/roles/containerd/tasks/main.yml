- import_tasks: sandbox.yml

- name: Configure containerd
  template: {src: containerd.toml, dest: /etc/containerd/config.toml, mode: "0600", validate: containerd --config %s config dump}
  diff: "{{ ansible_diff_mode and 'auth' not in slipway_containerd_config }}" # a registry's password
  register: containerd_config

- import_role: {name: step}
  vars: {title: Restart containerd, step: containerd, inputs: "{{ containerd_config.checksum | default('') }}", script: start_containerd}

- name: Keep containerd running
  systemd: {name: containerd, state: started}
  when: not (ansible_check_mode and node.missing_packages)

- import_tasks: images.yml

- name: Check that containerd serves kubelet
  command: ctr plugins ls
  register: plugins
  changed_when: false
  failed_when: plugins.stdout is not search('grpc.v1 +cri +\\S+ +ok')
  when: not ansible_check_mode
