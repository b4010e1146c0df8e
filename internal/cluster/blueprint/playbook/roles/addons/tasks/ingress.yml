- name: Install or remove Traefik
  k8s:
    kubeconfig: "{{ admin_config }}"
    state: "{{ 'present' if cluster.addons.traefik.enabled else 'absent' }}"
    apply: true
    server_side_apply: "{{ server_side }}"
    definition: "{{ lookup('template', 'traefik.yml') }}"
  no_log: "{{ shows_results and cluster.addons.traefik.key != '' }}"
