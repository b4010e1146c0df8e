# kubeadm's phases can each be repeated, and let a new cluster's control planes all start at once.
- name: Note who founds etcd
  copy: {content: "{{ cluster.founders }}", dest: "{{ state_dir }}/founders", mode: "0644"}
  when: cluster.founding

- include_tasks: restore_etcd.yml
  when: cluster.restore

- include_tasks: join_etcd.yml
  when: node.joins_etcd

- name: Write etcd's pod
  when: node.joins_etcd or 'etcd.yaml' not in node.manifests
  vars:
    members: >-
      {% for member in etcd_members -%}
      {{ member.name | default(node.name) }}={{ member.peerURLs[0] }}{{ '' if loop.last else ',' }}
      {%- endfor %}
    etcd_flags:
      initial-cluster: "{{ members or cluster.founders }}"
      initial-cluster-state: "{{ 'new' if cluster.founding else 'existing' }}"
  shell:
    executable: /bin/bash
    stdin: "{{ lookup('template', 'kubeadm.yml') }}"
    cmd: |
      . /opt/slipway/step.sh
      cat >{{ transit_dir }}/etcd.yml
      kubeadm init phase etcd local --config {{ transit_dir }}/etcd.yml

- import_tasks: files.yml

- import_role: {name: step}
  vars:
    title: Write the control plane's pods
    step: control-plane
    inputs: ["{{ control_plane_pods }}", "{{ image_repository }}"]
    watches: ["/etc/kubernetes/manifests/kube-{apiserver,controller-manager,scheduler}.yaml"]
    again: "{{ node.manifests | select('match', 'kube-') | list | length < 3 }}"
    script: |
      cd /etc/kubernetes/manifests
      declare -A containers checksums
      for pod in kube-apiserver kube-controller-manager kube-scheduler; do
        [[ ! -f $pod.yaml ]] || containers[$pod]=$(container_of $pod) checksums[$pod]=$(cksum <$pod.yaml)
      done
      kubeadm init phase control-plane all --config {{ kubeadm_config }}
      for pod in "${!containers[@]}"; do
        if [[ -n ${containers[$pod]} && ${checksums[$pod]} != "$(cksum <$pod.yaml)" ]]; then
          await {{ slipway_patience | int }} is_replaced $pod "${containers[$pod]}"
        fi
      done
      # An interrupted run may have written the file, and not waited.
      process_of() { ctr -n k8s.io tasks ls | awk -v id="$1" '$1 == id { print $2 }'; }
      has_keys() { grep -qzxF 'SLIPWAY_KEYS={{ node.keys_state }}' /proc/"$(process_of "$1")"/environ; }
      is_current() { local id && id=$(container_of kube-apiserver) && { [[ -z $id ]] || has_keys "$id"; }; }
      await {{ slipway_patience | int }} is_current

- import_role: {name: step}
  vars:
    title: Start kubelet
    step: kubelet
    inputs: "{{ kubelet_config }}"
    watches: [/var/lib/kubelet/config.yaml]
    script: |
      cd /etc/kubernetes
      echo {{ cluster.version }} >{{ state_dir }}/version
      current=/var/lib/kubelet/pki/kubelet-client-current.pem
      if [[ ! -s kubelet.conf || ! -s $current ]]; then
        # kubelet renews the certificate in this file, but not one inside its kubeconfig.
        rm -f kubelet.conf
        kubeadm init phase kubeconfig kubelet --config kubeadm.yml
        mkdir -p /var/lib/kubelet/pki
        first=${current/current/first}
        (umask 077 && for part in certificate key; do sed -n "s/^ *client-$part-data: //p" kubelet.conf | base64 -d; done >$first)
        ln -sf $first $current
      fi
      sed -i "s,client-\(certificate\|key\)-data: .*,client-\1: $current," kubelet.conf
      kubeadm init phase kubelet-start --config kubeadm.yml

- name: Keep kubelet running
  systemd: {name: kubelet, state: started}
  when: not (ansible_check_mode and node.new)

- import_role: {name: etcd_request}
  vars:
    title: Give the new member its vote
    path: /v3/cluster/member/promote
    body: {ID: "{{ (etcd_members | selectattr('peerURLs', 'contains', node.peer_url) | first).ID }}"}
    through: "{{ cluster.first }}"
    changes: true
  when: node.joins_etcd and etcd_members | selectattr('peerURLs', 'contains', node.peer_url) | selectattr('isLearner', 'defined') | list

- import_tasks: health.yml

- name: Note which keys the API server has
  copy: {content: "{{ node.keys_state }}", dest: "{{ state_dir }}/keys", mode: "0644"}
  diff: false
  when: node.keys_state

- name: Note that the cluster holds data
  copy: {content: "", dest: "{{ state_dir }}/founded", mode: "0644"}

- name: Mark the restore as done
  file: {path: "{{ state_dir }}/restoring", state: absent}
  when: cluster.restore
