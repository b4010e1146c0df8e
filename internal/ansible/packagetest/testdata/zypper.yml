# prepare: rpm_repository zypper; serve
- community.general.zypper: name=demo-a=1.0 disable_gpg_check=yes update_cache=yes
  diff: true
  # loose: cmd
- community.general.zypper: name=demo-a
- community.general.zypper: name=* state=latest
  check_mode: true
  diff: true
  # loose: cmd
- community.general.zypper: name=demo-a,demo-b state=latest
  # loose: cmd
- community.general.zypper: name=demo-a state=latest
  # loose: cmd
- community.general.zypper: name=nothing
  # loose: cmd
- community.general.zypper: name=-demo-a,demo-c
  diff: true
  # loose: cmd
- community.general.zypper: name=demo-b,nothing state=absent clean_deps=yes
  diff: true
  # loose: cmd
- community.general.zypper: name=demo-b state=absent
- community.general.zypper_repository: name=web repo=http://127.0.0.1:8000/rpm disable_gpg_check=yes priority=5
- community.general.zypper_repository: name=web repo=http://127.0.0.1:8000/rpm disable_gpg_check=yes runrefresh=yes
- community.general.zypper_repository: name=web repo=http://127.0.0.1:8000/rpm enabled=no description=Web
- shell: rpm -qa; cat /etc/zypp/repos.d/web.repo
- community.general.zypper_repository: name=web state=absent
- community.general.zypper_repository: name=web state=absent
- community.general.zypper_repository: repo=http://127.0.0.1:8000/rpm
