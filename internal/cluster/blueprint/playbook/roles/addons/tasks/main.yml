- name: Find the add-ons that are installed
  k8s_info: {kubeconfig: "{{ admin_config }}", kind: ServiceAccount, field_selectors: ["metadata.name={{ item }}"]}
  loop: [traefik, slipway-headlamp, slipway-metrics-server, slipway-local-path, slipway-metallb]
  register: installed

- import_tasks: ingress.yml
  when: cluster.addons.traefik.enabled or installed.results[0].resources | selectattr('metadata.namespace', 'eq', 'slipway-traefik') | list

- name: Publish the addresses of the Ingresses
  command:
    argv: [/usr/local/bin/kubectl, --kubeconfig, "{{ admin_config }}", -n, slipway-traefik, patch, service, addresses,
      --subresource, status,
           --type, merge, "--patch={{ {'status': {'loadBalancer': {'ingress': cluster.addons.traefik.addresses} } } | to_json }}"]
  register: published
  changed_when: "'no change' not in published.stdout"
  when: cluster.addons.traefik.enabled and not ansible_check_mode

- name: Install or remove metrics-server
  k8s:
    kubeconfig: "{{ admin_config }}"
    state: "{{ 'present' if cluster.addons.metrics_server.enabled else 'absent' }}"
    apply: true
    server_side_apply: "{{ server_side }}"
    definition: "{{ lookup('template', 'metrics-server.yml') }}"
  when: cluster.addons.metrics_server.enabled or installed.results[2].resources

- include_tasks: local_path.yml
  when: cluster.addons.local_path.enabled or installed.results[3].resources

- include_tasks: metallb.yml
  when: cluster.addons.metallb.addresses or installed.results[4].resources

- include_tasks: headlamp.yml
  when: cluster.addons.headlamp.enabled or installed.results[1].resources

- include_tasks: chart.yml
  loop: "{{ cluster.addons.charts }}"
  loop_control: {loop_var: chart, label: "{{ chart.name }}"}

# A chart's webhooks may take a while to answer. An exported resourceVersion would let only the first run through.
- name: Apply your manifests
  vars:
    text: "{{ lookup('file', item, rstrip=false) }}"
  k8s:
    kubeconfig: "{{ admin_config }}"
    namespace: default
    apply: true
    server_side_apply: "{{ server_side }}"
    definition: >-
      {{ text | from_yaml_all | select | map('combine', {'metadata': {'resourceVersion': none} }, recursive=true) | list
         if 'resourceVersion' in text else text }}
  loop: "{{ cluster.addons.manifests }}"
  no_log: "{{ shows_results }}"
  register: applied
  until: applied is succeeded or 'failed calling webhook' not in applied.msg
  retries: "{{ polls }}"
  delay: 0.5

- name: Check that the add-ons run
  vars:
    objects: "{{ applied.results | map(attribute='result') | map('json_query', 'results[].result || [@]') | flatten }}"
    # A DaemonSet never finishes while a node is down.
    waits_for_daemons: "{{ not cluster.has_dead_nodes }}"
    has_ingress_nodes: "{{ cluster.has_workers or cluster.addons.traefik.on_control_planes }}"
    kinds: "{{ ['Deployment', 'StatefulSet'] + (['DaemonSet'] if waits_for_daemons else []) }}"
  command: /usr/local/bin/kubectl --kubeconfig {{ admin_config }} rollout status --timeout {{ slipway_patience | int }}s {{ item }}
  loop: >-
    {{ (['-n slipway-traefik daemonset/traefik'] if cluster.addons.traefik.enabled and has_ingress_nodes and waits_for_daemons else [])
       + (['-n kube-system deployment/headlamp'] if cluster.addons.headlamp.enabled and cluster.has_workers else [])
       + (['-n kube-system deployment/slipway-metrics-server'] if cluster.addons.metrics_server.enabled and cluster.has_workers else [])
       + (['-n slipway-local-path deployment/local-path'] if cluster.addons.local_path.enabled and cluster.has_workers else [])
       + (['-n metallb-system daemonset/speaker'] if cluster.addons.metallb.addresses and waits_for_daemons else [])
       + cluster.addons.charts | map(attribute='namespace') | unique
         | map('regex_replace', '(.+)', '-n \1 ' ~ kinds | join(',') ~ ' -l app.kubernetes.io/managed-by=Helm') | list
       + objects | selectattr('kind', 'in', kinds)
         | json_query("[].join('', ['-n ', metadata.namespace, ' ', kind, '/', metadata.name])") }}
  register: rollout
  changed_when: false
  failed_when: rollout.rc != 0 and 'only available for RollingUpdate' not in rollout.stderr
  when: cluster.runs_pods and not ansible_check_mode
