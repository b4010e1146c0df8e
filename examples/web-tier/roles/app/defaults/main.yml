app_settings:
  release: "{{ release }}"
  log: {level: info, folder: ../../log}
