- name: Make the folder of kubeadm's patches
  file: {path: "{{ patches_dir }}", state: directory, mode: "0700"}
  diff: false

- name: Keep CoreDNS's replicas apart
  copy: {src: corednsdeployment.yaml, dest: "{{ patches_dir }}/corednsdeployment.yaml", mode: "0600"}
  diff: "{{ ansible_diff_mode and shows_stock_files }}"

- name: Configure kubeadm
  template: {src: kubeadm.yml, dest: "{{ kubeadm_config }}", mode: "0600",
    validate: "{{ program_dir }}/kubeadm config validate --config %s"}

- name: Make the certificate authorities
  shell:
    executable: /bin/bash
    creates: /etc/kubernetes/pki/ca.crt
    cmd: |
      . /opt/slipway/step.sh
      cd /etc/kubernetes
      rm -rf pki.new
      sed 's,^certificatesDir: .*,&.new,' kubeadm.yml >kubeadm-new.yml
      for authority in ca front-proxy-ca etcd-ca; do
        kubeadm init phase certs $authority --config kubeadm-new.yml
      done
      kubeadm init phase certs sa --cert-dir $PWD/pki.new
      # The operator's own files may be there already. The certificate that marks the host comes last.
      mkdir -p pki
      find pki -regextype posix-extended -regex {{ kubeadm_files | quote }} -delete
      tar -C pki.new -c --exclude ./ca.crt . | tar -C pki -x
      mv pki.new/ca.crt pki/
      rm -rf kubeadm-new.yml pki.new
  when: is_first and not cluster.restore

- name: Read the authorities
  slurp: {src: "/etc/kubernetes/{{ item }}"}
  loop: "{{ cluster.authorities }}"
  register: authorities
  no_log: true
  when: is_first and cluster.shares_authorities and not cluster.restore and not ansible_check_mode

- name: Make the folders of the operator's own files
  file: {path: "/etc/kubernetes/{{ item }}", state: directory, mode: "0755"}
  loop: "{{ cluster.own_files | map('dirname') | unique }}"

- name: Write the operator's own files from the backup
  copy: {src: "{{ cluster.restore }}/{{ item }}", dest: "/etc/kubernetes/{{ item }}", mode: "0600"}
  loop: "{{ cluster.own_files }}"
  diff: false

- name: Take the authorities
  when: not node.has_authorities and (cluster.restore or not is_first)
  block:
    - name: Make the authorities' folder
      file: {path: /etc/kubernetes/pki/etcd, state: directory, mode: "0755"}

    - name: Write the authorities
      copy:
        src: "{{ cluster.restore ~ '/' ~ item if cluster.restore else omit }}"
        content: "{{ omit if cluster.restore else hostvars[cluster.first].authorities.results[index].content | b64decode }}"
        dest: /etc/kubernetes/{{ item }}
        mode: "{{ '0600' if item.endswith('.key') else '0644' }}"
      loop: "{{ cluster.authorities }}"
      loop_control: {index_var: index}
      diff: false
      no_log: true
      when: not ansible_check_mode

- import_role: {name: step}
  vars:
    title: Make this host's certificates
    step: certificates
    inputs: "{{ cluster.api.names }}"
    script: |
      cd /etc/kubernetes
      rm -f pki/apiserver.{crt,key}
      # An interrupted run may have left a key with no certificate, or an empty file.
      for key in pki/*-client.key pki/etcd/{server,peer,healthcheck-client}.key; do
        [[ -s ${key%.key}.crt ]] || rm -f "$key" "${key%.key}.crt"
      done
      find . -maxdepth 1 -name '*.conf' -empty -delete
      kubeadm init phase certs all --config kubeadm.yml
      for login in admin super-admin controller-manager scheduler; do
        [[ -f $login.conf ]] || kubeadm init phase kubeconfig $login --config kubeadm.yml
      done
