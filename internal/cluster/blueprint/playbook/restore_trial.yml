# Runs before a restore stops anything. Each host gets all that it will need, and etcd's tool tries the snapshot.
- name: Make sure that the restore can finish
  hosts: slipway_nodes
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles: [common]
  tasks:
    - import_role: {name: host, tasks_from: folders}
    - import_role: {name: host, tasks_from: files}

    - include_role: {name: host, tasks_from: packages}
      when: node.missing_packages

    - import_role: {name: host, tasks_from: programs}
    - import_role: {name: containerd, tasks_from: archives}

    - name: Unpack containerd, runc and the CNI plugins
      shell:
        executable: /bin/bash
        cmd: |
          . /opt/slipway/step.sh
          cd {{ transit_dir }}
          {{ lookup('template', 'runtime-unpack.sh') }}
      when: node.missing_runtime

    # Where containerd is down, nothing runs that the restore could stop.
    - when: node.control_plane and node.runs_containerd
      block:
        - import_role: {name: containerd, tasks_from: images}

        - name: Send the snapshot
          copy: {src: "{{ cluster.restore }}/snapshot.db", dest: "{{ transit_dir }}/snapshot.db", mode: "0600"}
          diff: false

        - name: Try the snapshot
          shell:
            executable: /bin/bash
            cmd: |
              . /opt/slipway/step.sh
              cd {{ transit_dir }}
              rm -rf trial
              trap 'rm -rf trial snapshot.db images.yml' EXIT
              cat >images.yml <<END
              apiVersion: kubeadm.k8s.io/v1beta4
              kind: ClusterConfiguration
              kubernetesVersion: v{{ cluster.version }}
              imageRepository: {{ image_repository }}
              dns: {imageRepository: {{ image_repository }}/coredns}
              END
              images=$({{ program_dir }}/kubeadm config images list --config images.yml)
              for image in $images; do
                [[ -n $(ctr -n k8s.io images ls -q "name==\"$image\"") ]] ||
                  {{ program_dir }}/kubeadm config images pull --config images.yml
              done
              run_in_image "$(grep /etcd: <<<"$images")" etcdutl snapshot restore snapshot.db --data-dir trial
