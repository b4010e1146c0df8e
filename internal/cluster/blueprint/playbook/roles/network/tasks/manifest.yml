# Left to themselves, flannel and Calico may take the API's address, which moves, for the node's own.
# Calico takes the pods' range from kubeadm's configuration.
- name: Install the network's manifest
  vars:
    given: "{{ lookup('file', cluster.manifests[cluster.network.plugin], rstrip=false) }}"
    flannel: >-
      {{ given if '--iface' in given else given
         | regex_replace('(?s)\n( +)- --kube-subnet-mgr\n(.*?\n)( +)(- name: POD_NAME\n)',
             '\n\g<1>- --kube-subnet-mgr\n\g<1>- --iface=$(POD_IP)\n\g<2>\g<3>- {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP} } }\n\g<3>\g<4>') }}
    calico: >-
      {{ given if 'IP_AUTODETECTION_METHOD' in given else given
         | regex_replace('(?m)^( +)- name: IP$', '\g<1>- {name: IP_AUTODETECTION_METHOD, value: kubernetes-internal-ip}\n\g<0>') }}
    text: "{{ flannel if cluster.network.plugin == 'flannel' else calico if cluster.network.plugin == 'calico' else given }}"
  k8s:
    kubeconfig: "{{ admin_config }}"
    apply: true
    server_side_apply: "{{ server_side }}"
    definition: >-
      {{ text | replace('"Network": "10.244.0.0/16"', '"Network": "' ~ cluster.network.pods ~ '"')
         | regex_replace('(?m)^([\s-]*image: )([^/\s]+)', '\g<1>' ~ (cluster.registry or '\g<2>')) }}
