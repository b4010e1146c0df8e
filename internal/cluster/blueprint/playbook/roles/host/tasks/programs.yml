# Each release has a folder of its own, in which a program appears only whole and verified.
- name: Make the release's folder
  file: {path: "{{ program_dir }}", state: directory, mode: "0755"}

- name: Send the programs
  copy: {src: "{{ item.path }}", dest: "{{ transit_dir }}/{{ item.path | basename }}", mode: "0755"}
  diff: false
  loop: "{{ node.missing_programs | selectattr('path') }}"
  loop_control: {label: "{{ item.name }}"}

- name: Unpack the programs
  shell:
    executable: /bin/bash
    cmd: |
      . /opt/slipway/step.sh
      cd {{ transit_dir }}
      [ ! -f {{ item.name }}.zst ] || zstd -q -d -f --rm {{ item.name }}.zst
      mv {{ item.name }} {{ program_dir }}/.{{ item.name }}
      sync {{ program_dir }}/.{{ item.name }}
      mv {{ program_dir }}/.{{ item.name }} {{ program_dir }}/{{ item.name }}
  loop: "{{ node.missing_programs | selectattr('path') }}"
  loop_control: {label: "{{ item.name }}"}

- name: Download the programs
  get_url: {url: "{{ item.url }}", checksum: "sha256:{{ item.checksum_url }}", dest: "{{ program_dir }}/{{ item.name }}", mode: "0755",
    timeout: 60}
  loop: "{{ node.missing_programs | rejectattr('path') }}"
  loop_control: {label: "{{ item.name }}"}
  register: download
  until: download is succeeded
  retries: 2
  delay: 1
  when: not ansible_check_mode
