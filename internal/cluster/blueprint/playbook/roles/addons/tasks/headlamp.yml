# Of the makers' manifest we leave out the administrator's token, pin the image, and use an account with no rights.
# It stays off the pools, since its users' tokens pass through it.
- name: Install Headlamp
  vars:
    objects: "{{ lookup('file', cluster.manifests.headlamp) | from_yaml_all | list }}"
    deployment: "{{ objects | selectattr('kind', 'eq', 'Deployment') | first }}"
    container: "{{ deployment.spec.template.spec.containers[0] | combine({'image': cluster.addons.headlamp.image, 'env': []}) }}"
    pod: {serviceAccountName: slipway-headlamp, containers: ["{{ container }}"]}
  k8s:
    kubeconfig: "{{ admin_config }}"
    apply: true
    server_side_apply: "{{ server_side }}"
    definition:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: slipway-headlamp, namespace: kube-system}}
      - "{{ objects | selectattr('kind', 'eq', 'Service') | first }}"
      - "{{ deployment | combine({'spec': {'template': {'spec': pod | combine(off_pools)}}}, recursive=true) }}"
  when: cluster.addons.headlamp.enabled

- name: Remove Headlamp
  k8s: {kubeconfig: "{{ admin_config }}", state: absent, namespace: kube-system, api_version: "{{ item[0] }}", kind: "{{ item[1] }}",
    name: "{{ item[2] }}"}
  loop: [[apps/v1, Deployment, headlamp], [v1, Service, headlamp], [v1, ServiceAccount, slipway-headlamp]]
  when: not cluster.addons.headlamp.enabled
