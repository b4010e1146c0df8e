- hosts: all
  gather_facts: false
  vars: {log: '>>{{ inventory_hostname }}.log'}
  tasks:
    - set_fact: {drawn: '{{ 1000000 | random }}'}
    - shell: echo first {{ log }}; echo receipt-{{ drawn }}
      register: first
    - template: {src: conf.j2, dest: './{{ inventory_hostname }}.conf'}
      notify: Restart
    - shell: echo {{ item }} {{ log }}; test {{ item }} != b -o -e fixed
      loop: [x, '{{ inventory_hostname }}']
    - name: Long
      shell: echo long {{ log }}; test -e fixed || { kill -INT $CONTROLLER; sleep 60; }
      args: {creates: never}
    - shell: echo {{ first.stdout == 'receipt-' ~ drawn }} {{ log }}
  handlers:
    - {name: Restart, shell: 'echo restart {{ log }}'}
