- name: kubeconfig
  hosts: slipway_first
  gather_facts: false
  become: true
  tasks:
    - name: Read the administrator's login
      slurp: {src: /etc/kubernetes/admin.conf}
      register: kubeconfig
      no_log: true
