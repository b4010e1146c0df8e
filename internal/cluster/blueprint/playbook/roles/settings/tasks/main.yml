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
      kubeadm: >-
        {{ [cluster.api, image_repository, slipway_apiserver_args, slipway_controller_manager_args, slipway_scheduler_args, kubelet_config]
           | to_json(sort_keys=true) | hash('sha256') }}
      kube-proxy: "{{ [image_repository, kube_proxy_config] | to_json(sort_keys=true) | hash('sha256') }}"
  block:
    - name: See what has been uploaded
      k8s_info: {kubeconfig: "{{ admin_config }}", kind: ConfigMap, namespace: kube-system, name: slipway}
      register: record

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
      when: uploaded != wanted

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
