word: hello
phrase: "The quick, brown fox"
empty: ""
digits: "42"
decimal: "3.50"
accented: "héllo wörld"
lines: "one\n  two\n\nthree\n"
path: /etc/kubernetes/admin.conf
listlike: "[1, 2]"
yes_word: "yes"
zero: 0
seven: 7
minus: -3
huge: 123456789012345678901234567890
half: 0.5
tau: 6.28318
"on_flag": true
"off_flag": false
nothing: null
ports: [443, 80, 8080, 22, 80]
names: [web1, Db, web10, db, api]
mixed: [1, two, 3.0, null, true, [4], {five: 5}]
nested: [[1, 2], [3, [4, null]], []]
none_at_all: []
config: {name: etcd, port: 2379, tls: true, peers: [a, b], limits: {cpu: 0.5, memory: 1Gi}}
overrides: {port: 2380, peers: [b, c], limits: {cpu: 2}, extra: null}
blank: {}
users:
  - {name: ann, uid: 1001, admin: true, groups: [wheel, dev]}
  - {name: Bob, uid: 1000, admin: false, groups: []}
  - {name: cy, uid: 1002, admin: true, groups: [dev], shell: /bin/sh}
result: {changed: true, failed: false, rc: 0, stdout: ok}
indirect_number: "{{ seven + 1 }}"
indirect_list: "{{ ports | unique }}"
indirect_none: "{{ nothing }}"
indirect_json: "{{ config.limits | to_json }}"
broken: "{{ no_such_variable }}"
partly: {good: 1, bad: "{{ no_such_variable }}"}
faulty: {good: 1, bad: "{{ 1 / 0 }}"}
reflexive: {base: /opt, bin: "{{ reflexive.base }}/bin", tool: "{{ reflexive.bin }}/x"}
endless: "{{ endless }}"
twice: {first: "{{ ports }}", second: "{{ ports }}"}
pairs: "{{ names | zip(ports) }}"
