- name: Restart the runtime
  shell: echo runtime >>{{ root }}/var/log/handlers
