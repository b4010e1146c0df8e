{% macro flags(settings) %}
  extraArgs: [{% for name, setting in settings | dictsort %}{{ {'name': name, 'value': setting | lower if setting is boolean else setting | string} | to_json }}, {% endfor %}]
{%- endmacro %}
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
# kubeadm insists on making a token. Nobody needs this one.
bootstrapTokens: [{ttl: 1s}]
patches: {directory: {{ patches_dir }}}
localAPIEndpoint: {advertiseAddress: {{ node.address }}}
{% include 'registration.yml' %}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: "{{ cluster.name }}"
kubernetesVersion: v{{ cluster.version }}
controlPlaneEndpoint: "{{ cluster.api.endpoint }}"
certificatesDir: /etc/kubernetes/pki
imageRepository: {{ image_repository }}
{% if cluster.registry %}
dns: {imageRepository: {{ cluster.registry }}/coredns}
{% endif %}
networking: {podSubnet: {{ cluster.network.pods }}, serviceSubnet: {{ cluster.network.services }}}
{% for name, pod in control_plane_pods.items() %}
{{ name }}:
{% if name == 'apiServer' %}
  certSANs: {{ (cluster.api.names + ['127.0.0.1']) | to_json }}
{% endif %}
{{ flags(pod.flags) }}
  extraVolumes: {{ pod.mounts | to_json }}
  extraEnvs: {{ pod.env | to_json }}
{% endfor %}
{% if etcd_flags %}
etcd:
  local:
  {{ flags(etcd_flags) }}
{% endif %}
---
{{ {'apiVersion': 'kubelet.config.k8s.io/v1beta1', 'kind': 'KubeletConfiguration'} | combine(kubelet_config) | to_nice_yaml(indent=2) -}}
---
{{ {'apiVersion': 'kubeproxy.config.k8s.io/v1alpha1', 'kind': 'KubeProxyConfiguration'} | combine(kube_proxy_config) | to_nice_yaml(indent=2) -}}
