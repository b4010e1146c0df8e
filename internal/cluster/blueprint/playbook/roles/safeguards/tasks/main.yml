- name: Check that kubelet has its certificate
  stat: {path: /var/lib/kubelet/pki/kubelet-server-current.pem, follow: true, get_checksum: false, get_mime: false, get_attributes: false}
  register: certificate
  until: certificate.stat.exists
  retries: "{{ polls }}"
  delay: 0.5
  when: kubelet_config.serverTLSBootstrap

- name: Check that kube-router has written its rules
  command: /usr/sbin/iptables -w -S KUBE-ROUTER-FORWARD
  register: rules
  until: rules.rc == 0
  retries: "{{ polls }}"
  delay: 0.5
  changed_when: false
  when: cluster.network.policies == 'on'
