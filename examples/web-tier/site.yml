# Configures a load balancer and the application servers behind it. It writes only below `root`.
- name: Prepare every host
  hosts: all
  roles: [common]

- name: Deploy the application
  hosts: apps
  gather_facts: false
  roles: [app]

- name: Balance across the application servers
  hosts: balancers
  gather_facts: false
  roles: [balancer]
