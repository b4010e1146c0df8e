{% from 'map.jinja' import prefix with context %}

include:
  - common

{% for name, app in pillar.apps | dictsort %}
{% set home = prefix ~ '/opt/' ~ name %}
{% set release = home ~ '/releases/' ~ app.version %}

{{ name }}-release:
  file.directory:
    - name: {{ release }}
    - makedirs: True
    - mode: '0755'
    - require:
      - sls: common

{{ name }}-launcher:
  file.managed:
    - name: {{ release }}/run
    - source: salt://app/files/run
    - mode: '0755'
    - require:
      - file: {{ name }}-release

{{ name }}-current:
  file.symlink:
    - name: {{ home }}/current
    - target: releases/{{ app.version }}
    - require:
      - file: {{ name }}-launcher

{{ name }}-settings:
  file.managed:
    - name: {{ prefix }}/etc/{{ name }}.ini
    - source: salt://app/files/settings.ini
    - template: jinja
    - mode: '0640'
    - context:
        app: {{ app | json }}

{{ name }}-migrate:
  cmd.run:
    - name: echo {{ app.version }} >schema
    - cwd: {{ home }}
    - unless: grep -qxF {{ app.version }} schema
    - require:
      - file: {{ name }}-current

{{ name }}-restart:
  cmd.wait:
    - name: current/run >>{{ prefix }}/var/log/{{ name }}.log
    - cwd: {{ home }}
    - watch:
      - file: {{ name }}-settings
      - file: {{ name }}-current
{% endfor %}
