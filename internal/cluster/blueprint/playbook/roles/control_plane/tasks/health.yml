- import_role: {name: etcd_request}
  vars: {title: Check etcd, path: /health}

- when: not ansible_check_mode
  block:
    - name: Check the API server, the controller manager and the scheduler
      uri: {url: "https://127.0.0.1:{{ item.path }}", validate_certs: false, use_proxy: false, timeout: 5}
      loop:
        - {pod: kube-apiserver, path: 6443/readyz}
        - {pod: kube-controller-manager, path: 10257/healthz}
        - {pod: kube-scheduler, path: 10259/healthz}
      loop_control: {label: "{{ item.pod }}"}
      register: answer
      until: answer is succeeded
      retries: "{{ polls }}"
      delay: 0.5
  rescue:
    - name: Say why the control plane does not answer
      shell:
        executable: /bin/bash
        cmd: |
          . /opt/slipway/step.sh
          for pod in {{ answer.results | select('failed') | map(attribute='item.pod') | join(' ') }}; do
            last_lines $pod
          done
          exit 1
