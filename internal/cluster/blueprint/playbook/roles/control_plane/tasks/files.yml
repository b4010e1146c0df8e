- name: Make the folders of the control plane's files
  file: {path: "{{ item }}", state: directory, mode: "0700"}
  loop: >-
    {{ ['/var/log/kubernetes/audit'] + ([keyring_file | dirname] if node.keys_state else [])
       + (['/etc/kubernetes/files'] if cluster.control_plane.files else []) }}
  diff: false

- name: Write the audit policy
  copy: {src: audit.yml, dest: /etc/kubernetes/slipway/audit.yml, mode: "0600"}
  diff: "{{ ansible_diff_mode and shows_stock_files }}"

- name: Write your files
  copy: {src: "{{ item }}", dest: "/etc/kubernetes/files/{{ item | basename }}", mode: "0600"}
  loop: "{{ cluster.control_plane.files }}"
  diff: false

- name: Write the Secrets' keys
  copy: {content: "{{ cluster.keyrings[inventory_hostname] | b64decode | string }}", dest: "{{ keyring_file }}", mode: "0600"}
  diff: false
  no_log: true
  when: node.keys_state

- name: Check that your EncryptionConfiguration holds the keys that Secrets have been written with
  shell:
    executable: /bin/bash
    cmd: |
      for key in $(sed -n 's/.*"secret": "\(.*\)"/\1/p' {{ keyring_file }}); do
        [[ $(<{{ own | quote }}) == *"$key"* ]] || { echo "copy the providers of {{ keyring_file }} to the end of yours" >&2 && exit 1; }
      done
  vars:
    own: "{{ slipway_apiserver_args['encryption-provider-config'] }}"
  changed_when: false
  when: node.uses_keyring and not node.keys_state
