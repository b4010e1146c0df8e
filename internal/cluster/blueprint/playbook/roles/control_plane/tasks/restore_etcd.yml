- name: Send the snapshot
  copy: {src: "{{ cluster.restore }}/snapshot.db", dest: "{{ transit_dir }}/snapshot.db", mode: "0600"}
  diff: false

# Revisions must not go back, or the clients that are still running would keep their stale caches.
- name: Turn the snapshot into etcd's data
  shell:
    executable: /bin/bash
    cmd: |
      . /opt/slipway/step.sh
      image=$(kubeadm config images list --config {{ kubeadm_config }} | grep /etcd:)
      [[ -n $(ctr -n k8s.io images ls -q "name==\"$image\"") ]] || kubeadm config images pull --config {{ kubeadm_config }}
      install -d -m 700 /var/lib/etcd
      rm -rf /var/lib/etcd/restored
      run_in_image "$image" etcdutl snapshot restore {{ transit_dir }}/snapshot.db --data-dir /var/lib/etcd/restored \
        --name {{ node.name }} --initial-cluster {{ cluster.founders }} --initial-advertise-peer-urls {{ node.peer_url }} \
        --initial-cluster-token restored-{{ cluster.began }} --bump-revision 1000000000 --mark-compacted
      mv -T /var/lib/etcd/restored/member /var/lib/etcd/member
      rm -r /var/lib/etcd/restored {{ transit_dir }}/snapshot.db
