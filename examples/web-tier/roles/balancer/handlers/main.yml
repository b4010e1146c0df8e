- name: Reload the balancer
  shell: echo reloaded >>{{ root | quote }}/log/reloads
