- name: Write the static pods
  template: {src: pod.yaml.j2, dest: "{{ root }}/etc/cluster/manifests/{{ item }}.yaml", mode: "0600"}
  loop: [store, api, scheduler]
  notify: Restart the kubelet
