# Changes nothing. A step goes on to its end when its run is killed, and the next run must start from what it leaves.
- name: Steps that are still running
  hosts: slipway_busy
  gather_facts: false
  become: true
  check_mode: false
  any_errors_fatal: true
  roles: [common]
  tasks:
    - name: Wait for the step to end
      shell: |
        flock --shared --timeout {{ slipway_patience | int }} {{ step_lock }} true && exit
        echo "a step of another run is still at work; 'fuser -v {{ step_lock }}' on the host names it" >&2
        exit 1
      changed_when: false
