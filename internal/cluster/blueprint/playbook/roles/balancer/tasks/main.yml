- name: Configure haproxy
  template: {src: haproxy.cfg, dest: /etc/haproxy/haproxy.cfg, mode: "0644", validate: /usr/sbin/haproxy -c -q -f %s}
  register: haproxy_config

- name: Configure keepalived
  template: {src: keepalived.conf, dest: /etc/keepalived/keepalived.conf, mode: "0644"}
  register: keepalived_config

- import_role: {name: step}
  vars:
    title: Reload haproxy and keepalived
    step: balancer
    inputs: ["{{ haproxy_config.checksum | default('') }}", "{{ keepalived_config.checksum | default('') }}"]
    script: systemctl reload-or-restart haproxy keepalived

- name: Keep haproxy and keepalived running
  systemd: {name: "{{ item }}", state: started, enabled: true}
  loop: [haproxy, keepalived]
  when: not (ansible_check_mode and node.missing_packages)

- name: Check that haproxy listens
  wait_for: {port: "{{ cluster.api.port }}", timeout: "{{ slipway_patience | int }}"}
  when: not ansible_check_mode
