- name: Name every node
  blockinfile:
    path: "{{ root }}/etc/hosts"
    create: true
    mode: "0644"
    block: |
      {% for name in groups.all %}
      {{ hostvars[name].node_address }} {{ name }}.{{ cluster_name }}
      {% endfor %}
- name: Say who this node is
  copy:
    dest: "{{ root }}/etc/cluster/node.json"
    content: "{{ {'name': inventory_hostname, 'address': node_address, 'architecture': ansible_facts.architecture} | to_json }}\n"
    mode: "0644"
- name: Configure the kubelet
  copy:
    dest: "{{ root }}/etc/cluster/kubelet.yaml"
    content: "{{ kubelet_defaults | combine(kubelet_for_control_planes if is_control_plane | bool else {}, recursive=true) | to_nice_yaml }}"
    mode: "0600"
  notify: Restart the kubelet
- name: Balance the API servers
  template: {src: balancer.conf.j2, dest: "{{ root }}/etc/cluster/balancer.conf", mode: "0644"}
- name: Set up a control plane
  include_tasks: control_plane.yml
  when: is_control_plane | bool
- name: Make one token for all
  command: echo {{ cluster_name | hash('sha1') }}
  register: token
  run_once: true
  changed_when: false
- name: Hand it out
  copy: {dest: "{{ root }}/etc/cluster/token", content: "{{ token.stdout }}\n", mode: "0600"}
- name: Remove what an older layout left
  file: {path: "{{ root }}/etc/cluster/{{ item }}", state: absent}
  loop: [kubelet.conf, bootstrap.conf]
