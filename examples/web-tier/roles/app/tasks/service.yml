- name: Configure {{ service.name }}
  copy:
    dest: "{{ root }}/srv/{{ release }}/{{ service.name }}.yml"
    content: "{{ app_settings | combine(service) | to_nice_yaml(indent=2) }}"
    mode: "0640"
  notify: Restart the application

- name: Write the unit of {{ service.name }}
  template:
    src: unit.j2
    dest: "{{ root }}/etc/{{ service.name }}.service"
    mode: "0644"
  notify: Restart the application
