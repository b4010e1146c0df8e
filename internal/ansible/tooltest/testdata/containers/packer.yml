- hosts: default
  become_method: su
  become_user: web
  tasks:
    - shell: id -un >/tmp/users && chmod 666 /tmp/users
    - {shell: id -un >>/tmp/users, become: true}
    - shell: id -un >>/tmp/users
    - raw: echo raw >>/tmp/users
    - {shell: id -un >>/tmp/users, become: true}
