# prepare: apt_repository; serve
- apt: name=demo-a=1.0-1
  check_mode: true
  diff: true
- apt: name=demo-a=1.0-1 policy_rc_d=101
- shell: cat /tmp/policy; ls /usr/sbin/policy-rc.d*
- package: name=demo-a state=present
- apt: name=demo-a>=1.0
- apt: name=demo-a>=3
- apt: name=demo-a=1.*
  diff: true
- apt: name=demo-a=1.*
- apt: name=demo-a=7
- apt: name=demo-a=1.0-1
  # loose: msg
- apt: name=demo-a=1.0-1 allow_downgrade=yes
- dpkg_selections: name=demo-a selection=hold
- dpkg_selections: name=demo-a selection=hold
- dpkg_selections: name=nothing selection=hold
- apt: name=demo-a state=latest
  # loose: msg
- apt: name=demo-a,demo-c state=latest only_upgrade=yes allow_change_held_packages=yes
- apt: name=demo-a state=latest
- apt: name=nothing
- apt: name=demo.a
- apt: name=nothing*
- apt: name=demo-nothing
- apt: name=a=b=c
- apt: name=demo-virtual
- apt: name=demo-virtual
- apt: name=demo-virtual state=absent
- apt: name=foreign:i386
- apt: name=foreign:i386
- package: name=demo-b install_recommends=no
  async: 60
  poll: 1
  # loose: ansible_job_id results_file started finished
- shell: dpkg-query -W 'demo*' foreign; apt-mark showauto 'demo*'
- apt: name=demo-lib
- shell: apt-mark showauto 'demo*'; apt-mark auto demo-lib
- package_facts:
  # loose: ansible_facts
- debug: msg="{{ ['demo-a', 'foreign:i386', 'bash', 'python3-apt'] | map('extract', packages) | flatten | map('dict2items') | map('rejectattr', 'key', 'in', 'version arch') | map('items2dict') }}"
- apt: name=demo-b state=absent
  diff: true
- apt: name=demo-b state=absent
- apt: name=demo-b state=absent purge=yes
- apt: name=demo-b state=absent purge=yes
- apt: autoremove=yes
- apt: autoremove=yes
- apt: autoclean=yes
- apt: clean=yes
- apt: deb=/srv/deb/demo-a_1.0-1.deb
- apt: deb=/srv/deb/demo-orphan_1.0-1.deb
- apt: deb=http://127.0.0.1:8000/deb/demo-b_1.0-1.deb
- apt: deb=/srv/deb/demo-b_1.0-1.deb
- apt: deb=/srv/deb/demo-a_1.0-1.deb allow_downgrade=yes
  # loose: diff
- apt: upgrade=safe
  # loose: msg
- apt: name=* state=latest
  # loose: msg
- apt: upgrade=dist
  # loose: msg
- apt: name=demo-* state=absent purge=yes
- shell: dpkg-query -W 'demo*'; sleep 1
- apt: update_cache=yes
- apt: cache_valid_time=3600
- apt: update_cache=yes
  check_mode: true
- package: name=[] use=nothing
- package: {name: [], update_cache: false}
- package: name=demo-b
  module_defaults: {apt: {install_recommends: true}}
- shell: dpkg-query -W 'demo*'
