- import_tasks: archives.yml

- import_role: {name: step}
  vars:
    title: Install containerd, runc and the CNI plugins
    step: runtime
    again: true
    script: |
      cd {{ transit_dir }}
      {{ lookup('template', 'runtime.sh') }}
