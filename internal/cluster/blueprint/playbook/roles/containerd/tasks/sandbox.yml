- name: Ask kubeadm for the name of the sandbox's image
  command: "{{ program_dir }}/kubeadm config images list --kubernetes-version v{{ cluster.version }}
    --image-repository {{ image_repository }}"
  register: kubeadm_images
  run_once: true
  check_mode: false
  changed_when: false
  failed_when: kubeadm_images.rc != 0 and not ansible_check_mode
