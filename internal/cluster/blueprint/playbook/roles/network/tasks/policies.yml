- name: Install or remove kube-router, which enforces NetworkPolicies
  k8s:
    kubeconfig: "{{ admin_config }}"
    state: "{{ 'present' if cluster.network.policies == 'on' else 'absent' }}"
    apply: true
    server_side_apply: "{{ server_side }}"
    definition: "{{ lookup('template', 'kube-router.yml') }}"
  when: is_first and api_answers and (cluster.network.policies == 'on' or cluster.network.policies == 'off' and cluster.has_enforcer)

# Its last rules would go on blocking, and would never be brought up to date.
- name: Delete kube-router's rules
  shell:
    executable: /bin/bash
    creates: /nonexistent # so that a plan shows this task
    cmd: |
      . /opt/slipway/step.sh
      has_stopped() { [[ -z $(ss -Htln 'sport = :20244') ]]; }
      await {{ slipway_patience | int }} has_stopped
      iptables-save -t filter | grep -vE 'KUBE-(ROUTER|POD-FW|NWPLCY)-' | iptables-restore
  when: cluster.network.policies == 'off' and node.has_policy_rules
