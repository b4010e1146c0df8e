# Runs "script" unless it has succeeded with the same "inputs" before. A handler would be lost with an
# interrupted run; here the stamp is written last, so the next run picks the step up.
- name: "{{ title }}"
  vars:
    stamp: "{{ state_dir }}/steps/{{ step }}.{{ (inputs | to_json(sort_keys=true) | hash('sha256'))[:16] }}"
  shell:
    executable: /bin/bash
    creates: "{{ omit if again else stamp }}"
    cmd: |
      . /opt/slipway/step.sh
      rm -f {{ state_dir }}/steps/{{ step }}.*
      {{ script }}
      touch {{ stamp }}
