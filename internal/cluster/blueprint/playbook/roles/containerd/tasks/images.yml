- name: Send the images
  copy: {src: "{{ item.path }}", dest: "{{ transit_dir }}/{{ item.path | basename }}", mode: "0600"}
  diff: false
  loop: "{{ node.missing_images }}"
  loop_control: {label: "{{ item.name }}"}

# With no registry to pull from again, kubelet must not collect them.
- name: Import the images
  shell:
    executable: /bin/bash
    cmd: |
      . /opt/slipway/step.sh
      ctr -n k8s.io images import {{ archive | quote }}
      ctr -n k8s.io images label {{ item.name | quote }} io.cri-containerd.pinned=pinned
      rm {{ archive | quote }}
  vars:
    archive: "{{ transit_dir }}/{{ item.path | basename }}"
  loop: "{{ node.missing_images }}"
  loop_control: {label: "{{ item.name }}"}
