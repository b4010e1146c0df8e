- name: Load the parameters
  shell: echo parameters >>{{ root }}/var/log/handlers
