# Runs "script" unless it has succeeded with the same "inputs" before. A handler would be lost with an
# interrupted run; here the stamp is written last, so the next run picks the step up. The stamp holds the
# checksums of the files that the step "watches", so it also runs after one of those has been edited by hand.
- name: "{{ title }}"
  vars:
    stamp: "{{ state_dir }}/steps/{{ step }}.{{ (inputs | to_json(sort_keys=true) | hash('sha256'))[:16] }}"
  shell:
    executable: /bin/bash
    creates: "{{ '/nonexistent' if again or step in cluster.nodes[inventory_hostname].drifted | default([]) else stamp }}"
    cmd: |
      . /opt/slipway/step.sh
      rm -f {{ state_dir }}/steps/{{ step }}.*
      {{ script }}
      {% if watches %}
      sha256sum {{ watches | join(' ') }} >{{ state_dir }}/stamp
      mv {{ state_dir }}/stamp {{ stamp }}
      {% else %}
      touch {{ stamp }}
      {% endif %}
