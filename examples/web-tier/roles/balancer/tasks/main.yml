- name: List the application servers
  blockinfile:
    path: "{{ root }}/etc/backends"
    block: "{{ groups.apps | map('regex_replace', '$', '.' ~ domain) | join('\n') }}"
    create: true
    mode: "0644"

- name: Configure the balancer
  template:
    src: balancer.conf.j2
    dest: "{{ root }}/etc/balancer.conf"
    validate: grep -q upstream %s
    mode: "0644"
  notify: Reload the balancer
