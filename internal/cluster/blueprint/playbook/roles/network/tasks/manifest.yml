# Calico needs no change: it takes the pods' range from kubeadm's configuration.
- name: Install {{ cluster.network.plugin }}
  k8s:
    kubeconfig: "{{ admin_config }}"
    apply: true
    server_side_apply: "{{ server_side }}"
    definition: >-
      {{ lookup('file', cluster.manifests[cluster.network.plugin], rstrip=false)
         | replace('"Network": "10.244.0.0/16"', '"Network": "' ~ cluster.network.pods ~ '"')
         | regex_replace('(?m)^([\s-]*image: )([^/\s]+)', '\g<1>' ~ (cluster.registry or '\g<2>')) }}
  when: is_first and api_answers
