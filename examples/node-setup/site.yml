# Lays out what a Kubernetes node needs, below a scratch folder for each host, so that it can run anywhere without root:
#
#     slipway play -i a,b,c,d -c local site.yml -e scratch=/tmp/nodes
- name: Set up the nodes
  hosts: all
  roles: [inspect, kernel, runtime, member]

- name: Check the result
  hosts: all
  gather_facts: false
  tasks:
    - name: List the configuration files
      find: {paths: "{{ root }}/etc", recurse: true}
      register: written
    - name: Read the node's identity back
      slurp: {src: "{{ root }}/etc/cluster/node.json"}
      register: identity
    - name: Make sure that all is there
      assert:
        quiet: true
        that:
          - written.matched >= 15
          - (identity.content | b64decode | from_json).name == inventory_hostname
