# The first connection leaves the agent on the host, so it comes before the first snapshot.
- hosts: all
  gather_facts: false
  tasks:
    - ping:
