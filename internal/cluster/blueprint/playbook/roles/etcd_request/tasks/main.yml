# Sends "body" to "path" of the etcd on the host "through", until it answers with one of "accepted".
- name: "{{ title }}"
  uri:
    url: https://127.0.0.1:2379{{ path }}
    method: "{{ 'POST' if body else 'GET' }}"
    body: "{{ body or omit }}"
    body_format: json
    status_code: "{{ accepted }}"
    ca_path: /etc/kubernetes/pki/etcd/ca.crt
    client_cert: /etc/kubernetes/pki/etcd/healthcheck-client.crt
    client_key: /etc/kubernetes/pki/etcd/healthcheck-client.key
    use_proxy: false
    timeout: 5
  delegate_to: "{{ through }}"
  register: etcd_answer
  until: etcd_answer is succeeded
  retries: "{{ polls }}"
  delay: 0.5
  changed_when: changes
  when: not ansible_check_mode
