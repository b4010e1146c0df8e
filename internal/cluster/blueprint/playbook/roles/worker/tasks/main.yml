- name: Make the folder for the token
  file: {path: "{{ transit_dir }}/join", state: directory, mode: "0700"}

- name: Write how to join
  template: {src: "{{ item }}", dest: "{{ transit_dir }}/join/{{ item }}", mode: "0600"}
  loop: [join.yml, discovery.conf]
  diff: false
  no_log: true
  when: not ansible_check_mode

- import_role: {name: step}
  vars:
    title: Join the cluster
    step: kubelet
    inputs: "{{ kubelet_config }}"
    watches: [/var/lib/kubelet/config.yaml]
    again: true
    script: |
      trap 'rm -rf {{ transit_dir }}/join' EXIT
      if [[ -n $(ls /etc/kubernetes) ]]; then # an earlier try was interrupted
        kubeadm reset --force --cri-socket unix:///run/containerd/containerd.sock --skip-phases remove-etcd-member
      fi
      kubeadm join --config {{ transit_dir }}/join/join.yml {{ kubeadm_tolerance }}
      echo {{ cluster.version }} >{{ state_dir }}/version
