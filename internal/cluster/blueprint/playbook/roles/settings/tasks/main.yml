# What is uploaded is recorded in the cluster, not on a host, since any control plane may be the first.
- name: Check the API at its own address
  uri: {url: "https://{{ cluster.api.endpoint }}/readyz", ca_path: /etc/kubernetes/pki/ca.crt, use_proxy: false, timeout: 2}
  register: answer
  until: answer is succeeded
  retries: "{{ polls }}"
  delay: 0.5
  when: not ansible_check_mode

- import_role: {name: step}
  vars:
    title: Register as a control plane
    step: register
    inputs: "{{ node.runs_workloads }}"
    script: |
      # On the first control plane to get here, this also gives the administrator's login its rights.
      await {{ slipway_patience | int }} kubeadm init phase mark-control-plane --config {{ kubeadm_config }}
      kubectl() { command kubectl --kubeconfig {{ admin_config }} "$@"; }
      kubectl annotate --overwrite node {{ node.name }} kubeadm.alpha.kubernetes.io/cri-socket=unix:///run/containerd/containerd.sock
      {% if node.runs_workloads and not node.new %}
      kubectl taint --overwrite node {{ node.name }} node-role.kubernetes.io/control-plane:NoSchedule
      kubectl taint node {{ node.name }} node-role.kubernetes.io/control-plane:NoSchedule-
      {% endif %}

- name: Bring the cluster's own settings up to date
  when: is_first and api_answers
  vars:
    uploaded: "{{ record.resources[0].data | default({}) }}"
    wanted:
      # A newer kubeadm may make bindings that an older cluster, or its backup, lacks.
      kubeadm: >-
        {{ [cluster.version, cluster.api, image_repository, kubelet_config, control_plane_pods, lookup('file', 'corednsdeployment.yaml')]
           | to_json(sort_keys=true) | hash('sha256') }}
      kube-proxy: "{{ [image_repository, kube_proxy_config] | to_json(sort_keys=true) | hash('sha256') }}"
  block:
    - name: See what has been uploaded
      k8s_info: {kubeconfig: "{{ admin_config }}", kind: ConfigMap, namespace: kube-system, name: slipway}
      register: record

    - name: See whether kube-proxy and CoreDNS are there
      k8s_info: {kubeconfig: "{{ admin_config }}", api_version: apps/v1, kind: "{{ item.kind }}", namespace: kube-system,
        name: "{{ item.name }}"}
      loop: [{kind: DaemonSet, name: kube-proxy}, {kind: Deployment, name: coredns}]
      register: services

    - name: Upload the configuration, and install kube-proxy and CoreDNS
      shell:
        executable: /bin/bash
        cmd: |
          . /opt/slipway/step.sh
          for phase in 'upload-config all' 'bootstrap-token --skip-token-print' 'addon all'; do
            kubeadm init phase $phase --config {{ kubeadm_config }}
          done
          {% if uploaded.get('kube-proxy', wanted['kube-proxy']) != wanted['kube-proxy'] %}
          kubectl --kubeconfig {{ admin_config }} -n kube-system rollout restart daemonset kube-proxy
          {% endif %}
      when: uploaded != wanted or services.results | rejectattr('resources') | list

    - name: Scale CoreDNS up from nothing
      command: /usr/local/bin/kubectl --kubeconfig {{ admin_config }} -n kube-system scale deployment coredns --replicas 2
      when: services.results[1].resources | selectattr('spec.replicas', 'eq', 0) | list

    - name: Configure CoreDNS, and record the upload
      k8s:
        kubeconfig: "{{ admin_config }}"
        apply: true
        server_side_apply: "{{ server_side }}"
        definition:
          - apiVersion: v1
            kind: ConfigMap
            metadata: {name: coredns, namespace: kube-system}
            data: {Corefile: "{{ lookup('template', 'Corefile') }}"}
          - {apiVersion: v1, kind: ConfigMap, metadata: {name: slipway, namespace: kube-system}, data: "{{ wanted }}"}
