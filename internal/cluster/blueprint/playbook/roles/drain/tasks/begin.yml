# A node that its owner had cordoned stays so. The annotation tells that from the cordon of an interrupted run.
- name: Note that Slipway cordons the node
  command: /usr/local/bin/kubectl --kubeconfig {{ admin_config }} annotate --overwrite node {{ node.name }} slipway/upgrading=true
  delegate_to: "{{ cluster.first }}"
  when: not node.stays_cordoned

# With nowhere else for its pods to go, draining would only stop them.
- import_tasks: main.yml
  when: cluster.size > 1
