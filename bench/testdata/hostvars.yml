- import_playbook: ../../examples/web-tier/site.yml

- name: Tell every host of every other
  hosts: all
  gather_facts: false
  tasks:
    - template: {src: hosts.j2, dest: "{{ scratch }}/{{ inventory_hostname }}/etc/hosts", mode: "0644"}
