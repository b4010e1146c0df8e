# The account slipway-metallb is used by nothing. It tells our MetalLB from one that the operator has installed.
- vars:
    mark: {apiVersion: v1, kind: ServiceAccount, metadata: {name: slipway-metallb, namespace: metallb-system}}
    own: {name: slipway, namespace: metallb-system}
    addresses:
      - {apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: "{{ own }}",
          spec: {addresses: "{{ cluster.addons.metallb.addresses }}"}}
      - {apiVersion: metallb.io/v1beta1, kind: L2Advertisement, metadata: "{{ own }}", spec: {ipAddressPools: [slipway]}}
  module_defaults:
    k8s: {kubeconfig: "{{ admin_config }}", apply: true, server_side_apply: "{{ server_side }}"}
  block:
    # Its controller fills in caBundle. kubeadm labels control planes so that no speaker on them would answer.
    # The controller stays off the pools, since its account could point a webhook at every Secret.
    - name: Install MetalLB
      k8s:
        definition: >-
          {{ lookup('file', cluster.manifests.metallb, rstrip=false) | regex_replace('(?m)^ *caBundle: .*$', '')
             | regex_replace('( +)(env:\n +- name: METALLB_NODE_NAME)', '\g<1>- --ignore-exclude-lb\n\g<1>\g<2>')
             | regex_replace('(?m)^([\s-]*image: )([^/\s]+)', '\g<1>' ~ (cluster.registry or '\g<2>'))
             | replace(account, placement ~ account)
             ~ separator ~ mark | to_json }}
      vars:
        separator: "\n---\n"
        account: "      serviceAccountName: controller\n"
        placement: "{{ off_pools | to_nice_yaml(indent=2) | indent(6, true) if off_pools else '' }}"
      register: metallb
      when: cluster.addons.metallb.addresses

    - name: Give MetalLB its addresses
      k8s: {definition: "{{ addresses }}"}
      register: given
      until: given is succeeded or 'failed calling webhook' not in given.msg
      retries: "{{ polls }}"
      delay: 0.5
      when: cluster.addons.metallb.addresses and cluster.runs_pods and cluster.has_workers and not (ansible_check_mode
        and metallb is changed)

    # Its definitions stay, with any of the operator's own objects.
    - name: Remove MetalLB
      k8s: {state: absent, definition: "{{ parts + addresses + [mark] }}"}
      vars:
        parts:
          - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
              metadata: {name: metallb-webhook-configuration}}
          - {apiVersion: apps/v1, kind: Deployment, metadata: {name: controller, namespace: metallb-system}}
          - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: speaker, namespace: metallb-system}}
      when: not cluster.addons.metallb.addresses
