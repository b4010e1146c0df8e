apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
# With the authority in hand, there is no wait for the cluster to sign its description.
discovery:
  file: {kubeConfigPath: {{ transit_dir }}/join/discovery.conf}
{% include 'registration.yml' %}
