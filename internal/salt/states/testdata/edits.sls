start: {file.managed: [name: /SCRATCH/f, contents: "a = 1\n  b = 2\n#c = 3\nd = 4", replace: false]}
replace: {file.replace: [name: /SCRATCH/f, pattern: '^(a) = \d', repl: '\1 = 9']}
replace_append: {file.replace: [name: /SCRATCH/f, pattern: '^z.*', repl: z = 0, append_if_not_found: true, backup: false]}
replace_missing: {file.replace: [name: /SCRATCH/none, pattern: a, repl: b]}
append: {file.append: [name: /SCRATCH/f, text: ["b  =  2", "e = 5\nf = 6"]]}
append_new: {file.append: [name: /SCRATCH/g, text: first]}
prepend: {file.prepend: [name: /SCRATCH/g, text: zeroth]}
block: {file.blockreplace: [name: /SCRATCH/g, content: "x\ny", append_if_not_found: true]}
block_again: {file.blockreplace: [name: /SCRATCH/g, content: "w\n"]}
comment: {file.comment: [name: /SCRATCH/f, regex: ^d =]}
uncomment: {file.uncomment: [name: /SCRATCH/f, regex: c =]}
comment_nothing: {file.comment: [name: /SCRATCH/f, regex: ^q]}
line_replace: {file.line: [name: /SCRATCH/f, match: 'b =', content: b = 7, mode: replace]}
line_ensure: {file.line: [name: /SCRATCH/f, after: ^a, content: k = 1, mode: ensure]}
line_before: {file.line: [name: /SCRATCH/f, before: ^z, content: y = 1, mode: insert]}
line_end: {file.line: [name: /SCRATCH/g, location: end, content: last, mode: insert]}
line_delete: {file.line: [name: /SCRATCH/f, match: ^e =, mode: delete]}
keys: {file.managed: [name: /SCRATCH/k, contents: "#Port 22\nUseDNS no\nUseDNS yes\n  Match a\n# Banner none\nX11 YES", replace: false]}
key_uncomment: {file.keyvalue: [name: /SCRATCH/k, key: Port, value: 22, separator: ' ', uncomment: '# ']}
key_repeated: {file.keyvalue: [name: /SCRATCH/k, key: usedns, value: maybe, separator: ' ', key_ignore_case: true]}
key_indented: {file.keyvalue: [name: /SCRATCH/k, key: Match, value: a, separator: ' ', show_changes: false]}
key_same: {file.keyvalue: [name: /SCRATCH/k, key: X11, value: 'yes', separator: ' ', value_ignore_case: true, count: -1]}
key_append: {file.keyvalue: [name: /SCRATCH/k, key_values: {a: 1, Banner: x}, append_if_not_found: true]}
key_prepend: {file.keyvalue: [name: /SCRATCH/k, key_values: {b: 1, c: x}, prepend_if_not_found: true]}
key_no_file: {file.keyvalue: [name: /SCRATCH/none, key: a, value: b]}
key_nothing: {file.keyvalue: [name: /SCRATCH/k]}
