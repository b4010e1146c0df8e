- name: Finish what an interrupted installation left
  command: dpkg --configure -a
  environment: {DEBIAN_FRONTEND: noninteractive}
  register: unfinished
  changed_when: unfinished.stdout != ''
  until: "'lock' not in unfinished.stderr"
  retries: "{{ polls }}"
  delay: 0.5

- name: Send the bundle's packages
  copy: {src: "{{ cluster.packages }}/", dest: "{{ transit_dir }}/packages/", mode: "0644"}
  diff: false
  when: cluster.packages

# The host's own sources are left alone: at a site with no network, they may lead nowhere.
- name: Describe them to apt
  copy: {content: "{{ item.text }}\n", dest: "{{ transit_dir }}/packages/{{ item.name }}", mode: "0644"}
  diff: false
  loop:
    - {name: sources.list, text: "deb [trusted=yes] file:{{ transit_dir }}/packages ./"}
    - name: apt.conf
      text: |-
        Dir::Etc::SourceList "{{ transit_dir }}/packages/sources.list";
        Dir::Etc::SourceParts "-";
        Dir::State::Lists "{{ transit_dir }}/packages";
        APT::List-Cleanup "false";
        APT::Sandbox::User "root";
  loop_control: {label: "{{ item.name }}"}
  when: cluster.packages

- name: Install the packages
  apt:
    name: "{{ node.missing_packages }}"
    install_recommends: false
    update_cache: true
    lock_timeout: "{{ slipway_patience | int }}"
  environment: "{{ {'APT_CONFIG': transit_dir ~ '/packages/apt.conf'} if cluster.packages else {} }}"
  when: not ansible_check_mode

- name: Plan the packages
  debug: {msg: "{{ node.missing_packages | join(', ') }}"}
  changed_when: true
  when: ansible_check_mode

- name: Delete the bundle's packages
  file: {path: "{{ transit_dir }}/packages", state: absent}
