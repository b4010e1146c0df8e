- name: Restart the application
  shell: echo {{ release }} >>{{ root | quote }}/log/starts
