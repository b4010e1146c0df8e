- hosts: web
  connection: kubernetes.core.kubectl
  vars: {ansible_kubectl_pod: "{{ pod }}", ansible_kubectl_namespace: default}
  tasks:
    - copy: {content: "hello from {{ inventory_hostname }}\n", dest: /tmp/greeting}
    - {copy: {content: "hello from web\n", dest: /tmp/greeting}, register: again}
    - {ping: {}, vars: {ansible_kubectl_pod: absent}, ignore_unreachable: true, register: absent}
    - assert: {that: [ansible_facts.hostname == pod, again is not changed, absent is unreachable]}

- hosts: localhost
  gather_facts: false
  vars:
    in_pod: &in_pod {namespace: default, pod: "{{ pod }}"}
  tasks:
    - {kubernetes.core.k8s_exec: {<<: *in_pod, command: "sh -c 'echo out; echo err >&2; echo logged >/proc/1/fd/1; exit 3'"}, register: ran, failed_when: ran.rc != 3}
    - {kubernetes.core.k8s_exec: {<<: *in_pod, pod: absent, command: "true"}, register: absent, ignore_errors: true}
    - kubernetes.core.k8s_cp: {<<: *in_pod, local_path: tree, remote_path: /tmp}
    - kubernetes.core.k8s_cp: {<<: *in_pod, content: "{{ 'x' * 3000000 }}", remote_path: /tmp/tree/large}
    - kubernetes.core.k8s_cp: {<<: *in_pod, remote_path: /tmp/tree, local_path: "{{ playbook_dir }}/back", state: from_pod}
    - {kubernetes.core.k8s_log: {namespace: default, name: "{{ pod }}", all_containers: true}, register: log, until: "'logged' in log.log_lines", delay: 1}
    - kubernetes.core.k8s_log: {namespace: default, api_version: apps/v1, kind: DaemonSet, name: web, tail_lines: 1}
    - assert:
        that:
          - ran.stdout_lines == ['out'] and ran.stderr_lines == ['err']
          - "'not found' in absent.msg"
          - lookup('file', 'back/inner/a.txt') == 'from the controller'
          - lookup('file', 'back/large') | length == 3000000
