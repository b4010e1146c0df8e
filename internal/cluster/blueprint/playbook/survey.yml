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
        argv: [sh, -s, "{{ cluster.api.address if cluster.api.floating else '' }}", "{{ ansible_host }}", "{{ cluster.schedule }}"]
        stdin: "{ {{ lookup('file', 'survey.sh') }}\n} </dev/null 2>/dev/null"
      register: survey_host
      changed_when: false

    - name: Read the Secrets' keys
      slurp: {src: /etc/kubernetes/pki/slipway/secrets.json}
      register: survey_keyring
      no_log: true
      when: "'has=keyring' in survey_host.stdout_lines | default([])"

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

    - name: Count the pods of DNS, kube-proxy and kube-router
      command:
        argv: [/usr/local/bin/kubectl, --kubeconfig, /etc/kubernetes/admin.conf, --server, "https://127.0.0.1:6443", --request-timeout, 5s,
               --namespace, kube-system, get, "deployments,daemonsets",
                   --selector, "k8s-app in (kube-dns, kube-proxy, slipway-policies)", --output, json]
      register: survey_services
      changed_when: false
      when: survey_nodes.rc | default(1) == 0

    - name: Look for a NetworkPolicy that nothing enforces
      command: >-
        /usr/local/bin/kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://127.0.0.1:6443
        --request-timeout 5s get --raw /apis/networking.k8s.io/v1/networkpolicies?limit=1
      register: survey_policies
      changed_when: false
      when: survey_services.rc | default(1) == 0 and 'slipway-policies' not in survey_services.stdout

    # Any answer at all shows that the certificate is good.
    - name: See which kubelets have a certificate from the cluster's authority
      uri:
        url: https://{{ item.status.addresses | default([]) | selectattr('type', 'eq', 'InternalIP') | map(attribute='address')
          | first }}:10250/healthz
        ca_path: /etc/kubernetes/pki/ca.crt
        status_code: [200, 401, 403]
      loop: "{{ (survey_nodes.stdout | from_json)['items'] if survey_nodes.rc | default(1) == 0 and not is_verifying else [] }}"
      loop_control: {label: "{{ item.metadata.name }}"}
      vars:
        is_verifying: "{{ 'kubelet-certificate-authority=' in survey_host.stdout }}"
      register: survey_kubelets
