{% from 'map.jinja' import prefix with context %}

folders:
  file.directory:
    - names:
      - {{ prefix }}/etc
      - {{ prefix }}/opt
      - {{ prefix }}/var/log
    - mode: '0755'
    - makedirs: True

{{ prefix }}/etc/motd:
  file.managed:
    - source: salt://common/files/motd
    - template: jinja
    - mode: '0644'
    - require:
      - file: folders

{{ prefix }}/etc/motd.old:
  file.absent
