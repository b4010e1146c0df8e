# prepare: rpm_repository dnf python3-rpm; signing_key; serve
- dnf: use_backend=dnf name=demo-a-1.0 disable_gpg_check=yes
  check_mode: true
- dnf: use_backend=dnf name=demo-a-1.0 disable_gpg_check=yes
- yum: name=demo-a use_backend=dnf
- package: name="demo-a >= 1.0" use=dnf
- dnf: use_backend=dnf list=updates
- dnf: use_backend=dnf name=demo-a,demo-b state=latest update_only=yes
  check_mode: true
  # loose: results
- dnf: use_backend=dnf name=* state=latest
  check_mode: true
- dnf: use_backend=dnf name=demo-a,demo-b state=latest disable_gpg_check=yes
- dnf: use_backend=dnf name=demo-a-1.0 disable_gpg_check=yes
- dnf: use_backend=dnf name=/srv/rpm/noarch/demo-a-1.0-1.noarch.rpm
- dnf: use_backend=dnf name=/srv/rpm/noarch/demo-a-1.0-1.noarch.rpm allow_downgrade=yes
  # loose: msg rc results failures
- dnf: use_backend=dnf name=demo-a-1.0 allow_downgrade=yes disable_gpg_check=yes
- dnf: use_backend=dnf name=nothing
- dnf: use_backend=dnf name="a b"
  # loose: results
- dnf: use_backend=dnf name="@Demo Tools" disable_gpg_check=yes
  # loose: results
- dnf: use_backend=dnf name=@demos,demo-virtual
  # loose: results
- dnf: use_backend=dnf list=demo-a
- dnf: use_backend=dnf list=repos
- package_facts: manager=rpm
  # loose: ansible_facts
- debug: msg="{{ packages.values() | flatten | map('dict2items') | map('rejectattr', 'key', 'eq', 'epoch') | map('items2dict') | sort(attribute='name') }}"
- dnf: use_backend=dnf name=demo-b state=absent
  check_mode: true
- dnf: use_backend=dnf name=demo-b state=absent
- dnf: use_backend=dnf name=demo-b state=absent
  # loose: results
- dnf: use_backend=dnf autoremove=yes
- dnf: use_backend=dnf name=demo-* state=absent
- dnf: use_backend=dnf update_cache=yes
- dnf: use_backend=dnf name=demo-c download_only=yes download_dir=/tmp/got
- shell: ls /tmp/got
- yum_repository: {name: one, description: One, file: two, baseurl: [file:///a, file:///b], exclude: [a, b], gpgcheck: no, priority: 3, mode: "0600"}
- yum_repository: {name: one, description: One, file: two, baseurl: [file:///a, file:///b], exclude: [a, b], gpgcheck: no, priority: 3, mode: "0600"}
- yum_repository: name=more description=More file=demo metalink=file:///c enabled=no
- shell: cd /etc/yum.repos.d; stat -c '%n %a' *; cat *
- yum_repository: name=one file=two state=absent
- yum_repository: name=one description=One
- rpm_key: key=/srv/key.asc fingerprint=0123456789ABCDEF
  # loose: msg
- rpm_key: key=http://127.0.0.1:8000/key.asc
- rpm_key: key=/srv/key.asc
- rpm_key: key=/srv/key.asc state=absent
- rpm_key: key=0123ABCD
- rpm_key: key=/nothing
- shell: ls /etc/yum.repos.d; rpm -qa
