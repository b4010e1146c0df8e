# The key stays on the controller. The cluster sees only a request for a certificate.
- name: Login
  hosts: slipway_first
  gather_facts: false
  become: true
  roles: [common]
  tasks:
    - name: Have the certificate signed
      shell:
        executable: /bin/bash
        stdin: "{{ cluster.request | to_json }}"
        cmd: |
          . /opt/slipway/step.sh
          export KUBECONFIG={{ admin_config }}
          request=$(kubectl create -f - -o name)
          trap 'kubectl delete "$request" >/dev/null' EXIT
          kubectl certificate approve "$request" >/dev/null
          kubectl wait --timeout {{ slipway_patience | int }}s --for 'jsonpath={.status.certificate}' "$request" >/dev/null
          kubectl get "$request" -o 'jsonpath={.status.certificate}'
      register: signed

    - name: Read the authority's certificate
      slurp: {src: /etc/kubernetes/pki/ca.crt}
      register: authority
