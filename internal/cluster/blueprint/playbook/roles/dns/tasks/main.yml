# From a node, the answer needs kube-proxy's rules, the way to a pod, and that pod's way to the API.
- name: Check that every node can resolve a Service's name
  shell: |
    config=$(mktemp) && trap 'rm "$config"' EXIT
    printf 'nameserver {{ cluster.network.dns_address }}\noptions timeout:1 attempts:1\n' >"$config"
    unshare --mount sh -c 'mount --bind "$1" /etc/resolv.conf && getent -s dns ahostsv4 kubernetes.default.svc.cluster.local.' sh "$config"
  register: resolved
  until: resolved.rc == 0
  retries: "{{ polls }}"
  delay: 0.5
  changed_when: false
  when: cluster.runs_pods and not ansible_check_mode
