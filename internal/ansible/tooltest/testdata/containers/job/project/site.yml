- hosts: localhost
  tasks:
    - command: id -u
