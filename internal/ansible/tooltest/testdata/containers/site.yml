- hosts: all
  tasks:
    - {raw: cat /etc/marker, register: marker}
    - {copy: {content: "{{ 'x' * 3000000 }}", dest: /tmp/large, mode: "0644"}, loop: [1, 2], register: copied}
    - {shell: 'echo "$(id -un) ${COLOUR-none}"', register: who}
    - {command: "true", async: 20, poll: 1}
    - assert:
        that:
          - marker.stdout_lines == ['inside']
          - copied.results | map(attribute='changed') == [true, false]
          - who.stdout == expected
          - ansible_facts.system == 'Linux'
