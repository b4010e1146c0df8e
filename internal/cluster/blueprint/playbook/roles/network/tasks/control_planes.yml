# A control plane must reach etcd before it is a node, so these addresses do not come from the API.
- import_role: {name: step}
  vars:
    title: Let the control planes in
    step: control-planes
    inputs: "{{ admitted }}"
    script: |
      echo {{ admitted | join(',') }} >{{ state_dir }}/control-planes.new
      mv {{ state_dir }}/control-planes{.new,}
      [[ ! -f /opt/slipway/network.sh ]] || bash /opt/slipway/network.sh guard
