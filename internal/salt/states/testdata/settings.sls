start:
  cmd.run:
    - name: |
        test -e /SCRATCH/s.ini && exit
        printf 'top=1\n\n[a]\n# note\n#b=0\nc = 3\nlong = one\n  two\n\n\n[gone]\nx=1\n' >/SCRATCH/s.ini
        printf 'kept ssh-ed25519 AAAA\nold ssh-rsa BBBB\nnew ssh-ed25519 CCCC\n' >/SCRATCH/known
options: {ini.options_present: [name: /SCRATCH/s.ini, sections: {top: 2, a: {b: true, c: 3, d: 4}, fresh: {e: five}}]}
strict: {ini.options_present: [name: /SCRATCH/colon.ini, separator: ':', strict: true, sections: {a: {b: 1}}]}
stricter: {ini.options_present: [name: /SCRATCH/colon.ini, separator: ':', strict: true, sections: {a: {c: 1}}]}
no_options: {ini.options_absent: [name: /SCRATCH/s.ini, sections: {a: [long, none]}]}
sections: {ini.sections_present: [name: /SCRATCH/s.ini, sections: [a, empty]]}
no_sections: {ini.sections_absent: [name: /SCRATCH/s.ini, sections: [gone, none]]}
key: {ssh_known_hosts.present: [name: new, config: /SCRATCH/known, enc: ssh-ed25519, key: DDDD, hash_known_hosts: false]}
port: {ssh_known_hosts.present: [name: far, port: 2222, config: /SCRATCH/known, enc: ssh-rsa, key: EEEE, hash_known_hosts: false]}
no_key: {ssh_known_hosts.absent: [name: old, config: /SCRATCH/known]}
no_backup: {cmd.run: [name: rm -f /SCRATCH/known.old]}
targets: {file.managed: [name: /SCRATCH/linked/real/file, contents: one, makedirs: true]}
links: {file.recurse: [name: /SCRATCH/linked, source: salt://linked, keep_symlinks: true]}
touch: {file.touch: [name: /SCRATCH/touched]}
write: {module.run: [file.write: [/SCRATCH/lines, one, two], file.append: [/SCRATCH/lines, three]]}
replace: {module.run: [file.replace: [/SCRATCH/lines, 't(w)o', '\1', backup: false]]}
fetch: {module.run: [cp.get_file: [salt://greeting, /SCRATCH/new/copy, makedirs: true]]}
render: {module.run: [cp.get_template: [salt://greeting, /SCRATCH/rendered, who: you]]}
nets: {module.run: [network.calc_net: [10.1.2.3, netmask: 255.255.240.0], network.ip_in_subnet: [10.1.2.3, 10.0.0.0/8], sysctl.get: [kernel.ostype]]}
fetch_folder: {module.run: [cp.get_dir: [salt://tree/sub, /SCRATCH/folder]]}
escaped: {file.managed: [name: /SCRATCH/escaped, source: 'salt://|greeting?saltenv=base']}
