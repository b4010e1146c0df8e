{% from 'map.jinja' import prefix, proxy with context %}

include:
  - common

proxy-settings:
  file.managed:
    - name: {{ prefix }}/etc/proxy/proxy.conf
    - makedirs: True
    - dir_mode: '0755'
    - mode: '0644'
    - contents: |
        user {{ proxy.user }};
        worker_processes {{ proxy.workers }};
        include site-*.conf;

{% for name, app in pillar.apps | dictsort %}
{{ prefix }}/etc/proxy/site-{{ name }}.conf:
  file.managed:
    - source: salt://proxy/files/site.conf
    - template: jinja
    - mode: '0644'
    - context:
        host: {{ name }}.{{ pillar.domain }}
        port: {{ app.port }}
    - require:
      - file: proxy-settings
{% endfor %}

proxy-reload:
  cmd.run:
    - name: echo reloaded >>{{ prefix }}/var/log/proxy.log
    - require:
      - file: folders
    - onchanges:
      - file: {{ prefix }}/etc/proxy/*
