# Changes nothing. Slipway reads the results.
- name: Look at the pools
  hosts: slipway_first
  gather_facts: false
  become: true
  check_mode: false
  roles: [common]
  tasks:
    - name: Read the pools' tokens
      k8s_info: {kubeconfig: "{{ admin_config }}", host: "https://127.0.0.1:6443", kind: Secret, namespace: kube-system,
        label_selectors: [slipway/pool]}
      register: pool_tokens
      no_log: true

    - name: List the pools' nodes
      k8s_info: {kubeconfig: "{{ admin_config }}", host: "https://127.0.0.1:6443", kind: Node, label_selectors: [slipway/pool]}
      register: pool_nodes

    - name: List Traefik's pods
      k8s_info: {kubeconfig: "{{ admin_config }}", host: "https://127.0.0.1:6443", kind: Pod, namespace: slipway-traefik}
      register: traefik_pods
      when: pool_nodes.resources

    - name: Read the authority's certificate
      slurp: {src: /etc/kubernetes/pki/ca.crt}
      register: authority

    - name: Say how long to wait
      set_fact: {pool_patience: "{{ slipway_pool_patience }}"}
