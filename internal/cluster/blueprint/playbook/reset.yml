- name: Reset
  hosts: slipway_cleared
  gather_facts: false
  become: true
  roles: [common, reset]
