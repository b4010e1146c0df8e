# Helm cannot tell that a chart's files have changed, so the release's description holds a digest of all that made it.
- vars:
    helm: "{{ program_dir }}/helm"
    description: slipway {{ chart.digest }}
    place: "{{ transit_dir }}/chart"
  environment: {KUBECONFIG: "{{ admin_config }}"}
  block:
    - name: Unpack Helm
      shell:
        chdir: "{{ program_dir }}"
        creates: "{{ helm }}"
        executable: /bin/bash
        cmd: |
          . /opt/slipway/step.sh
          tar -xzOf "$(ls helm-*.tar.gz | tail -n 1)" --wildcards '*/helm' >helm.new
          chmod 755 helm.new
          mv helm.new helm
      changed_when: false # whichever control plane is the first does this for itself
      when: not ansible_check_mode

    - name: Look at the release {{ chart.name }}
      command:
        argv: ["{{ helm }}", history, --max, "1", --output, json, --namespace, "{{ chart.namespace }}", "{{ chart.name }}"]
      register: history
      check_mode: false
      changed_when: false
      failed_when: false

    - when: history.rc != 0 or (history.stdout | from_json)[-1].description != description
      block:
        - name: Clear the last chart away
          file: {path: "{{ place }}", state: absent}
          changed_when: false

        - name: Send the chart {{ chart.name }}
          copy: {src: "{{ chart.reference }}", dest: "{{ place }}/", mode: "0600"}
          diff: false
          when: chart.local

        - name: Install the release {{ chart.name }}
          command:
            argv: >-
              {{ ['flock', step_lock, helm, 'upgrade', '--install', '--create-namespace', '--namespace', chart.namespace]
                 + ['--description', description, '--values', '-']
                 + (['--repo', chart.repository] if chart.repository else []) + (['--version', chart.version] if chart.version else [])
                 + ['--', chart.name, place ~ '/' ~ chart.reference | basename if chart.local else chart.reference] }}
            stdin: "{{ chart.settings | to_yaml }}"
            creates: /nonexistent # so that a plan shows this task
          no_log: "{{ ansible_verbosity > 2 }}" # that would show the chart's values
