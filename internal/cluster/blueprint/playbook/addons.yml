- name: Add-ons
  hosts: slipway_first
  gather_facts: false
  become: true
  roles: [common, {role: addons, when: api_answers}]
