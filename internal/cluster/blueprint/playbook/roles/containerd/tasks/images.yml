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
      # containerd 2 takes nearly twice as long without this flag. containerd 1.6 lacks it, and needs none.
      direct=$(ctr images import --help | grep -ow -m 1 -e --local) || true
      ctr -n k8s.io images import $direct {{ archive | quote }}
      ctr -n k8s.io images label {{ item.name | quote }} io.cri-containerd.pinned=pinned
      rm {{ archive | quote }}
  vars:
    archive: "{{ transit_dir }}/{{ item.path | basename }}"
  loop: "{{ node.missing_images }}"
  loop_control: {label: "{{ item.name }}"}
