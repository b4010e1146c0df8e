- name: Backup
  hosts: slipway_first
  gather_facts: false
  become: true
  roles: [common]
  tasks:
    - block:
        - name: Take a snapshot of etcd
          shell:
            executable: /bin/bash
            cmd: |
              . /opt/slipway/step.sh
              cd /etc/kubernetes/pki/etcd
              run_in_image "$(awk '$1 == "image:" { print $2 }' ../../manifests/etcd.yaml)" etcdctl --cacert ca.crt \
                --cert healthcheck-client.crt --key healthcheck-client.key --endpoints https://127.0.0.1:2379 \
                --command-timeout {{ slipway_patience | int }}s snapshot save {{ transit_dir }}/backup.db

        - name: Fetch the snapshot
          fetch: {src: "{{ transit_dir }}/backup.db", dest: "{{ cluster.outbox }}/snapshot.db", flat: true}

        - name: Fetch the authorities
          fetch: {src: "/etc/kubernetes/{{ item }}", dest: "{{ cluster.outbox }}/{{ item }}", flat: true}
          loop: "{{ cluster.authorities }}"

        # The control plane's pods see only this folder, so a key that the snapshot is encrypted with is in it.
        - name: Find the operator's own files
          command:
            argv: [find, -L, pki, -regextype, posix-extended, -type, f, "!", -regex, "{{ kubeadm_files }}"]
            chdir: /etc/kubernetes
          register: own
          changed_when: false

        - name: Fetch the operator's own files
          fetch: {src: "/etc/kubernetes/{{ item }}", dest: "{{ cluster.outbox }}/{{ item }}", flat: true}
          loop: "{{ own.stdout_lines }}"
      always:
        - name: Delete the host's copy
          file: {path: "{{ transit_dir }}/backup.db", state: absent}
