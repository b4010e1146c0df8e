- import_role: {name: step}
  vars:
    title: Restart kubelet with the cluster's configuration
    step: kubelet
    inputs: "{{ kubelet_config }}"
    watches: [/var/lib/kubelet/config.yaml]
    script: |
      kubeadm upgrade node phase kubelet-config
      systemctl restart kubelet

- name: Keep kubelet running
  systemd: {name: kubelet, state: started}

- name: Check kubelet
  uri: {url: "http://127.0.0.1:10248/healthz", use_proxy: false, timeout: 5}
  register: answer
  until: answer is succeeded
  retries: "{{ polls }}"
  delay: 0.5
  when: not ansible_check_mode
