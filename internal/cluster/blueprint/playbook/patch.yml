# One host at a time, so that a failure leaves one cordoned and the others as they were.
- name: Patch
  hosts: slipway_patched
  gather_facts: false
  become: true
  any_errors_fatal: true
  serial: 1
  roles: [common, patch]
