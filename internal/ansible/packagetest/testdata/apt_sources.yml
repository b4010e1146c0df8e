# prepare: tools python3-debian debconf-utils; apt_repository; signing_key; serve; printf '#a  note\n#deb  [trusted=yes] copy:/srv/./deb ./ #why\n' >/etc/apt/sources.list.d/old.list
- apt_repository: repo="deb [trusted=yes]  http://user:pw@127.0.0.1:8000/deb ./" mode=0600
  check_mode: true
  diff: true
- apt_repository: repo="deb [trusted=yes]  http://127.0.0.1:8000/deb ./" mode=0600
- apt_repository: repo="deb [trusted=yes] http://127.0.0.1:8000/deb ./"
- apt_repository: repo="deb [trusted=yes] copy:/srv/./deb ./" update_cache=no
- apt_repository: repo="deb http://127.0.0.1:8000/nothing ./" filename=broken update_cache_retries=1 update_cache_retry_max_delay=0
  # loose: msg
- apt_repository: repo="deb http://127.0.0.1:1/closed ./" filename=broken update_cache_retries=1 update_cache_retry_max_delay=0
  # loose: msg
- apt_repository: repo="rpm http://127.0.0.1/"
- shell: cd /etc/apt/sources.list.d; stat -c '%n %a' *; cat old.list 127*
- apt_repository: repo="deb [trusted=yes] http://127.0.0.1:8000/deb ./" state=absent
  diff: true
- apt_repository: repo="deb [trusted=yes] http://127.0.0.1:8000/deb ./" state=absent
- slurp: src=/srv/key.id
  # loose: content
- set_fact: id={{ r10.content | b64decode | trim }}
  # loose: ansible_facts
- apt_key: url=http://127.0.0.1:8000/key.asc keyring=/etc/apt/trusted.gpg.d/demo.gpg
  # loose: id fp key_id short_id after
- debug: msg="{{ [r12.id == id[-16:], r12.short_id == id[-8:], r12.after == [r12.fp]] }}"
- apt_key: id=0x{{ id | lower }} url=http://127.0.0.1:8000/nothing
  # loose: id fp key_id short_id before
- apt_key: id={{ id[-8:] }} state=absent
  # loose: id fp key_id short_id before after
- apt_key: file=/srv/key.gpg
  # loose: id fp key_id short_id before after
- apt_key: id=12345
- apt_key: url=http://127.0.0.1:8000/nothing
- apt_key: data=nonsense
  # loose: stdout stderr
- apt_repository: repo="ppa:someone/thing" state=absent
- deb822_repository: {name: My_Repo 1.0, uris: [http://127.0.0.1:8000/deb], suites: ./, trusted: true, by_hash: false, date_max_future: 5, signed_by: "http://127.0.0.1:8000/key.gpg"}
  check_mode: true
- deb822_repository: {name: My_Repo 1.0, uris: [http://127.0.0.1:8000/deb], suites: ./, signed_by: "http://127.0.0.1:8000/key.asc", mode: "0640"}
- deb822_repository: {name: My_Repo 1.0, uris: [http://127.0.0.1:8000/deb], suites: ./, signed_by: "http://127.0.0.1:8000/key.asc", mode: "0640"}
- deb822_repository: {name: text, types: [deb, deb-src], uris: "copy:/srv/x", suites: a, components: [b, c], enabled: false, signed_by: "BEGIN\n\n  abc\nEND\n"}
- deb822_repository: {name: path, uris: "copy:/srv/x", suites: a, components: [], signed_by: /srv/key.gpg}
- shell: cd /etc/apt; stat -c '%n %a' keyrings/* sources.list.d/*.sources; cat sources.list.d/text.sources
- deb822_repository: name="My_Repo 1.0" state=absent
- deb822_repository: name="My_Repo 1.0" state=absent
- debconf: name=demo question=demo/on vtype=boolean value=True
  diff: true
- debconf: {name: demo, question: demo/on, vtype: boolean, value: true}
- debconf: {name: demo, question: demo/some, vtype: multiselect, value: [b, a]}
- debconf: {name: demo, question: demo/some, vtype: multiselect, value: [a, b]}
- debconf: name=demo question=demo/secret vtype=password value="a b"
- debconf: name=demo question=demo/secret vtype=password value="a b"
- debconf: name=demo question=demo/on vtype=boolean value=false
  check_mode: true
- debconf: name=demo
