- name: Certificates
  hosts: slipway_control_planes
  <<: &play {gather_facts: false, become: true, any_errors_fatal: true}
  roles: [common]
  tasks:
    - name: Renew the certificates
      command: flock {{ step_lock }} /usr/local/bin/kubeadm certs renew all --config {{ kubeadm_config }}

# With expired certificates there is no quorum to keep, and no host is healthy until the others are.
- name: Restart the control plane
  hosts: slipway_control_planes
  <<: *play
  serial: "{{ 1 if cluster.etcd_is_up else '100%' }}"
  roles: [common]
  tasks:
    - name: Restart its pods
      shell:
        executable: /bin/bash
        cmd: |
          . /opt/slipway/step.sh
          for pod in etcd kube-apiserver kube-controller-manager kube-scheduler; do
            restart_pod {{ slipway_patience | int }} $pod
          done

    - import_role: {name: control_plane, tasks_from: health}
