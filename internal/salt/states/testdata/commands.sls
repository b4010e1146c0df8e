run: {cmd.run: [name: 'echo $A; echo err >&2; pwd', env: [A: b], cwd: /SCRATCH]}
fail: {cmd.run: [name: exit 3]}
forgiven: {cmd.run: [name: exit 3, success_retcodes: [3]]}
nowhere: {cmd.run: [name: 'true', cwd: /SCRATCH/none]}
input: {cmd.run: [name: cat; umask, stdin: 'a\nb\n', umask: '027']}
wait: {cmd.wait: [name: 'false']}
stateful: {cmd.run: [name: 'echo work; echo changed=yes comment="it moved"', stateful: true]}
stateless: {cmd.run: [name: 'echo ''{"changed": false, "comment": "still"}''', stateful: true]}
garbled: {cmd.run: [name: echo what, stateful: true]}
script: {cmd.script: [name: salt://script.sh, args: "'a b'"]}
old_module: {module.run: [name: test.echo, text: hi]}
new_module: {module.run: [test.echo: [hi], file.file_exists: [path: /SCRATCH/none]]}
pretend: {test.fail_with_changes: []}
notify: {test.show_notification: [text: hello]}
