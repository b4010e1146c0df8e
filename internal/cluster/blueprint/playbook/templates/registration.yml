nodeRegistration:
  name: "{{ node.name }}"
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    - {name: node-ip, value: "{{ node.address }}"}
    - {name: node-labels, value: slipway/listed=true}
{% if node.runs_workloads %}
  taints: {{ node.taints | to_json }}
{% endif %}
