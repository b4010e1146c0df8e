- name: Ask kubeadm for the name of the sandbox's image
  command: "{{ program_dir }}/kubeadm config images list --kubernetes-version v{{ cluster.version }} --image-repository {{ image_repository }}"
  register: kubeadm_images
  run_once: true
  check_mode: false
  changed_when: false
  failed_when: kubeadm_images.rc != 0 and not ansible_check_mode

- name: Configure containerd
  vars:
    pause_image: "{{ kubeadm_images.stdout_lines | default([]) | select('search', '/pause:') | first | default(image_repository ~ '/pause') }}"
  template: {src: containerd.toml, dest: /etc/containerd/config.toml, mode: "0600"}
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
