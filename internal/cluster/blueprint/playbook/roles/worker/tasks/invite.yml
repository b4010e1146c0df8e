- name: Make a token that lasts a quarter of an hour
  command: /usr/local/bin/kubeadm token create --kubeconfig {{ admin_config }} --ttl 15m --description "slipway cluster up"
  register: join_token
  no_log: true

- name: Read the authority's certificate
  slurp: {src: /etc/kubernetes/pki/ca.crt}
  register: authority

# kubeadm refuses a name whose node seems to be alive. Deleting that node would lose its labels.
- name: Mark what is left of them as gone
  shell: |
    /usr/local/bin/kubectl --kubeconfig {{ admin_config }} patch node {{ item }} --subresource status \
      --patch '{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}'
  loop: "{{ groups.slipway_joining if cluster.restore or not cluster.api_is_up else groups.slipway_joining
    | intersect(cluster.registered) }}"
  register: marked
  changed_when: marked.rc == 0
  failed_when: marked.rc != 0 and 'NotFound' not in marked.stderr
