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
