- name: Make the folders
  file: {path: "{{ item.path }}", state: directory, mode: "{{ item.mode | default('0755') }}"}
  loop:
    - {path: "{{ state_dir }}/steps"}
    - {path: "{{ transit_dir }}", mode: "0700"}
    - {path: /opt/slipway}
    - {path: /etc/containerd}
    - {path: /etc/kubernetes}
  loop_control: {label: "{{ item.path }}"}
