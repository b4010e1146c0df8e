- name: Find the add-ons that are installed
  k8s_info: {kubeconfig: "{{ admin_config }}", kind: ServiceAccount, field_selectors: ["metadata.name={{ item }}"]}
  loop: [traefik, slipway-headlamp]
  register: installed

- name: Install or remove Traefik
  k8s:
    kubeconfig: "{{ admin_config }}"
    state: "{{ 'present' if cluster.addons.traefik.enabled else 'absent' }}"
    apply: true
    server_side_apply: "{{ server_side }}"
    definition: "{{ lookup('template', 'traefik.yml') }}"
  no_log: "{{ shows_results and cluster.addons.traefik.key != '' }}"
  when: cluster.addons.traefik.enabled or installed.results[0].resources | selectattr('metadata.namespace', 'eq', 'slipway-traefik') | list

- include_tasks: headlamp.yml
  when: cluster.addons.headlamp.enabled or installed.results[1].resources

- include_tasks: chart.yml
  loop: "{{ cluster.addons.charts }}"
  loop_control: {loop_var: chart, label: "{{ chart.name }}"}

# A chart's webhooks may take a while to answer.
- name: Apply your manifests
  k8s:
    kubeconfig: "{{ admin_config }}"
    namespace: default
    apply: true
    server_side_apply: "{{ server_side }}"
    definition: "{{ lookup('file', item, rstrip=false) }}"
  loop: "{{ cluster.addons.manifests }}"
  no_log: "{{ shows_results }}"
  register: applied
  until: applied is succeeded or 'failed calling webhook' not in applied.msg
  retries: "{{ polls }}"
  delay: 0.5

- name: Check that the add-ons run
  vars:
    objects: "{{ applied.results | map(attribute='result') | map('json_query', 'results[].result || [@]') | flatten }}"
  command: /usr/local/bin/kubectl --kubeconfig {{ admin_config }} rollout status --timeout {{ slipway_patience | int }}s {{ item }}
  loop: >-
    {{ (['-n slipway-traefik daemonset/traefik'] if cluster.addons.traefik.enabled and cluster.has_workers else [])
       + (['-n kube-system deployment/headlamp'] if cluster.addons.headlamp.enabled and cluster.has_workers else [])
       + cluster.addons.charts | map(attribute='namespace') | unique
         | map('regex_replace', '(.+)', '-n \1 deployment,daemonset,statefulset -l app.kubernetes.io/managed-by=Helm') | list
       + objects | selectattr('kind', 'in', ['Deployment', 'DaemonSet', 'StatefulSet'])
         | json_query("[].join('', ['-n ', metadata.namespace, ' ', kind, '/', metadata.name])") }}
  register: rollout
  changed_when: false
  failed_when: rollout.rc != 0 and 'only available for RollingUpdate' not in rollout.stderr
  when: not ansible_check_mode
