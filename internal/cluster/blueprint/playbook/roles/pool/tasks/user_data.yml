- name: Compose the user data of {{ pool.name }}
  set_fact: {user_data: "{{ lookup('template', 'user-data.yml', convert_data=false) }}"}
  no_log: true
