new: {file.managed: [name: /SCRATCH/new, contents: [a, b], mode: 640]}
plain: {file.managed: [name: /SCRATCH/plain, contents: "a\nb\nc"]}
private: {file.managed: [name: /SCRATCH/private, contents: x, mode: '0600', contents_newline: false]}
changed: {file.managed: [name: /SCRATCH/plain, contents: "a\nB\nc", mode: 755]}
empty: {file.managed: [name: /SCRATCH/empty]}
kept: {file.managed: [name: /SCRATCH/new, contents: other, replace: false, mode: 600]}
uncreated: {file.managed: [name: /SCRATCH/never, create: false]}
orphan: {file.managed: [name: /SCRATCH/no/such, contents: x]}
parents: {file.managed: [name: /SCRATCH/p/q/r, contents: x, makedirs: true, mode: 640]}
relative: {file.managed: [name: here, contents: x]}
stranger: {file.managed: [name: /SCRATCH/x, user: nobody-at-all]}
template:
  file.managed: [name: /SCRATCH/rendered, source: [salt://nope, salt://template.j2], template: jinja, defaults: {a: {x: 1}, b: 2}, context: {a: {y: 3}}, extra: 4]
unsourced: {file.managed: [name: /SCRATCH/x, source: salt://nope]}
local: {file.managed: [name: /SCRATCH/local, source: /SCRATCH/rendered]}
checked: {file.managed: [name: /SCRATCH/checked, contents: x, check_cmd: grep -q y]}
folder: {file.directory: [name: /SCRATCH/d/e/, makedirs: true, mode: 750]}
folder_orphan: {file.directory: [name: /SCRATCH/no/such]}
folder_is_file: {file.directory: [name: /SCRATCH/new]}
folder_modes: {file.directory: [name: /SCRATCH/p, dir_mode: 755, file_mode: 644, recurse: [mode]]}
tree: {file.recurse: [name: /SCRATCH/tree, source: salt://tree, template: jinja, context: {word: hi}]}
stray: {file.touch: [name: /SCRATCH/tree/stray]}
tree_clean: {file.recurse: [name: /SCRATCH/tree, source: salt://tree, template: jinja, context: {word: ho}, clean: true]}
link: {file.symlink: [name: /SCRATCH/link, target: new, force: true]}
relink: {file.symlink: [name: /SCRATCH/link, target: plain, force: true]}
link_blocked: {file.symlink: [name: /SCRATCH/new, target: plain]}
copy: {file.copy: [name: /SCRATCH/copy, source: /SCRATCH/plain]}
rename: {file.rename: [name: /SCRATCH/renamed, source: /SCRATCH/copy]}
gone: {file.absent: [name: /SCRATCH/d/e]}
exists: {file.exists: [name: /SCRATCH/new]}
missing: {file.missing: [name: /SCRATCH/new]}
yaml: {file.serialize: [name: /SCRATCH/data.yml, dataset: {b: [1, x], a: {c: null}}, serializer: yaml]}
json: {file.serialize: [name: /SCRATCH/data.json, dataset: {b: [1, é], a: {c: null}}, serializer: json]}
