- name: Check the machine
  assert:
    quiet: true
    that:
      - ansible_facts.system == 'Linux'
      - ansible_facts.memtotal_mb > 256
- name: Look for the programs that are needed
  shell: command -v {{ item }}
  loop: "{{ needed_programs }}"
  changed_when: false
- name: Read the kernel's release
  command: uname -r
  register: kernel
  changed_when: false
- name: Work out what follows from it
  set_fact:
    has_recent_kernel: "{{ kernel.stdout.split('.')[0] | int >= 5 }}"
- name: Make the folders
  file: {path: "{{ root }}/{{ item }}", state: directory, mode: "0755"}
  loop: [etc/cluster/manifests, etc/modules-load.d, etc/sysctl.d, etc/runtime/mirrors, etc/units, var/log]
- name: Look for another cluster's mark
  stat: {path: "{{ root }}/etc/other-cluster"}
  register: other
- name: Refuse a node that has one
  fail: {msg: "{{ inventory_hostname }} belongs to another cluster"}
  when: other.stat.exists
