- import_role: {name: etcd_request}
  vars: {title: Check etcd, path: /health}

- name: Check the API server, the controller manager and the scheduler
  uri: {url: "https://127.0.0.1:{{ item }}", validate_certs: false, use_proxy: false, timeout: 5}
  loop: [6443/readyz, 10257/healthz, 10259/healthz]
  register: answer
  until: answer is succeeded
  retries: "{{ polls }}"
  delay: 0.5
  when: not ansible_check_mode
