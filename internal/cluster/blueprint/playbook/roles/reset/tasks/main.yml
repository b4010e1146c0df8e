- name: Clear the host
  command:
    argv: [bash, -s, "{{ 'keep' if cluster.restore else 'delete' }}", "{{ kubeadm_files }}"]
    stdin: "{ {{ lookup('file', 'reset.sh') }}\n} </dev/null"
    removes: "{{ state_dir }}/identity"
