- name: Restart the kubelet
  shell: echo kubelet >>{{ root }}/var/log/handlers
