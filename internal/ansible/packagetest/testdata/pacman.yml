# prepare: pacman_repository; pacman_package libc 1-1; pacman_package base 1-1 depend libc DEPENDS; pacman -Sy --noconfirm base; sleep 1; pacman_package other 1-1 group things GROUPS
- community.general.pacman: update_cache=yes
  # loose: stdout stderr
- community.general.pacman: update_cache=yes
  # loose: stdout stderr
- community.general.pacman: name=/srv/pacman/demo-a-1.0-1-any.pkg.tar.gz
- community.general.pacman: name=/srv/pacman/demo-a-1.0-1-any.pkg.tar.gz
- community.general.pacman: name=demo-a
- community.general.pacman: upgrade=yes
  check_mode: true
- community.general.pacman: name=demo-a,demo-b state=latest
- community.general.pacman: upgrade=yes
- community.general.pacman: name=demo-virtual
  check_mode: true
- package: name=demo-c use=pacman
- community.general.pacman: name=demo-lib reason=explicit reason_for=all
  # loose: stdout
- community.general.pacman: name=nothing
  # loose: cmd stderr stdout
- package_facts: manager=pacman
- community.general.pacman: name=demo-b,nothing state=absent remove_nosave=yes
- community.general.pacman: name=demo-b state=absent
- shell: pacman -Qe
