- name: Backup
  hosts: slipway_first
  gather_facts: false
  become: true
  roles: [common]
  vars:
    made: "{{ transit_dir }}/{{ cluster.outbox | basename }}"
  tasks:
    - block:
        # The task's parent is the agent, whose program is also the steward.
        - name: Take a snapshot of etcd, and encrypt it with the cluster's keys inside
          shell:
            executable: /bin/bash
            cmd: |
              . /opt/slipway/step.sh
              mkdir -p -m 700 {{ transit_dir }}
              /proc/$PPID/exe agent steward backup {{ made | quote }} {{ cluster.recipients | map('quote') | join(' ') }}

        - name: Fetch the backup
          fetch: {src: "{{ made }}", dest: "{{ cluster.outbox }}/backup", flat: true}
      always:
        - name: Delete the host's copy
          file: {path: "{{ made }}", state: absent}
