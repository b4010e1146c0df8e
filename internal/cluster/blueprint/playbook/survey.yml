# Changes nothing. Slipway reads the results, and reports every problem before it runs another playbook.
- name: Look at the hosts
  hosts: slipway_surveyed
  gather_facts: false
  become: true
  check_mode: false
  ignore_errors: true
  ignore_unreachable: true
  module_defaults:
    uri:
      ca_path: /etc/kubernetes/pki/etcd/ca.crt
      client_cert: /etc/kubernetes/pki/etcd/healthcheck-client.crt
      client_key: /etc/kubernetes/pki/etcd/healthcheck-client.key
      use_proxy: false
      return_content: true
      timeout: 3
  tasks:
    - name: Describe the host
      command:
        argv: [sh, -s, "{{ cluster.api.address if cluster.api.floating else '' }}", "{{ ansible_host }}"]
        stdin: "{ {{ lookup('file', 'survey.sh') }}\n} </dev/null 2>/dev/null"
      register: survey_host
      changed_when: false

    - name: List etcd's members
      uri: {url: "https://127.0.0.1:2379/v3/cluster/member/list", method: POST, body: "{}"}
      register: survey_members
      when: "'has=etcd-data' in survey_host.stdout_lines | default([])"

    - name: Ask each member how it is
      uri: {url: "{{ item.clientURLs[0] }}/health"}
      loop: "{{ survey_members.json.members | default([]) | selectattr('clientURLs', 'defined') }}"
      register: survey_health
      retries: 1 # one slow answer must not pass for a lost quorum
      delay: 0

    - name: List the nodes
      command: >-
        /usr/local/bin/kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://127.0.0.1:6443
        --request-timeout 5s get --raw /api/v1/nodes
      register: survey_nodes
      changed_when: false
      when: survey_health.results | default([]) | selectattr('status', 'eq', 200) | list | length > 0

    - name: Count the pods of DNS and kube-proxy
      command:
        argv: [/usr/local/bin/kubectl, --kubeconfig, /etc/kubernetes/admin.conf, --server, "https://127.0.0.1:6443", --request-timeout, 5s,
               --namespace, kube-system, get, "deployments,daemonsets", --selector, "k8s-app in (kube-dns, kube-proxy)", --output, json]
      register: survey_services
      changed_when: false
      when: survey_nodes.rc | default(1) == 0
