- hosts: all
  gather_facts: false
  become: true
  module_defaults:
    slipway.static_pod:
      name: "{{ pod.name }}"
      files: [{path: "/etc/{{ pod.name }}/word", content: "{{ pod.word }}"}]
      wait: true
      spec:
        hostNetwork: true
        terminationGracePeriodSeconds: 1
        volumes: [{name: files, hostPath: {path: "/etc/{{ pod.name }}"}}]
        containers:
          - name: main
            image: lab.invalid/busybox:1
            command: [sh, -c, "grep -q broken /files/word && exit 3; echo $(cat /files/word) >>/files/starts; exec sleep 9999"]
            volumeMounts: [{name: files, mountPath: /files}]
            readinessProbe: {exec: {command: [grep, -qv, unready, /files/word]}, periodSeconds: 1}
  tasks:
    - name: Start two pods with no API server
      slipway.static_pod:
      loop: [{name: one, word: first}, {name: two, word: first}]
      loop_control: {loop_var: pod}
    - name: Change the file of one, which this kubelet will not act on
      slipway.static_pod: {wait_timeout: 3}
      vars: {pod: {name: one, word: second}}
      register: stuck
      failed_when: "'its earlier version still runs' not in stuck.msg"
    - slipway.static_pod: {restart_kubelet: true}
      vars: {pod: {name: one, word: second}}
    - {command: cat /etc/one/starts /etc/two/starts, register: starts}
    - assert: {that: "starts.stdout_lines == ['first', 'second', 'first']"}
    - name: Change nothing
      slipway.static_pod: {wait_timeout: 0}
      vars: {pod: {name: two, word: first}}
      register: same
      failed_when: same is changed or same.msg is defined

    - name: Start an API server
      shell: |
        systemd-run --unit etcd /srv/etcd/etcd --data-dir /tmp/etcd
        systemd-run --unit api --working-directory /etc/kubernetes /srv/kube-apiserver/kube-apiserver --etcd-servers http://127.0.0.1:2379 \
          --token-auth-file tokens --authorization-mode Node,RBAC --enable-admission-plugins NodeRestriction --service-account-issuer lab \
          --service-account-key-file accounts.key --service-account-signing-key-file accounts.key --service-cluster-ip-range 10.96.0.0/16
    - name: Wait for the mirror pod of each new version
      slipway.static_pod: {wait_for: ready}
      loop: [{name: one, word: third}, {name: one, word: fourth}]
      loop_control: {loop_var: pod}
      register: mirrored
    - k8s_info: {kubeconfig: /etc/kubernetes/kubelet.conf, kind: Pod, namespace: default, name: one-node1}
      register: mirror
    - assert:
        that:
          - mirror.resources[0].metadata.annotations['slipway/config-hash'] == mirrored.results[1].config_hash
          - mirror.resources[0].status.containerStatuses[0].ready
    - {command: cat /etc/one/starts, register: starts}
    - assert: {that: "starts.stdout_lines == ['first', 'second', 'third', 'fourth']"}
    - name: Run without being ready
      slipway.static_pod:
      vars: {pod: {name: one, word: unready}}
    - slipway.static_pod: {wait_for: ready, wait_timeout: 5}
      vars: {pod: {name: one, word: unready}}
      register: unready
      failed_when: "'it runs, but' not in unready.msg"
    - name: Give it a file that it rejects
      slipway.static_pod: {wait_timeout: 45, wait_settle: 20}
      vars: {pod: {name: one, word: broken}}
      register: broken
      failed_when: "'exited with 3; see /var/log/pods/default_one-node1' not in broken.msg"

    - name: Remove one
      slipway.static_pod: {state: absent}
      vars: {pod: {name: one, word: any}}
    - {shell: "cat /etc/two/starts; ls -A /etc/kubernetes/manifests /etc/one; ctr -n k8s.io tasks ls | grep -c RUNNING", register: left}
    - assert: {that: "left.stdout.split() == ['first', '/etc/kubernetes/manifests:', 'two.yaml', '/etc/one:', 'starts', '2']"}
