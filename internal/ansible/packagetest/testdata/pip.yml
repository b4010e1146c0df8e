# prepare: tools python3-pip python3-venv python3-packaging; wheels
- pip: name=demo-a version=1.0
  # loose: msg
- pip: name=demo-a version=1.0 break_system_packages=yes umask=077
- pip: name="Demo_A>=1,<2"
  check_mode: true
- pip: name=demo-a>1
  check_mode: true
- pip: name=demo-a state=latest executable=pip3 break_system_packages=yes
- pip: name=demo-a,b version=1
- pip: name=demo-a state=absent break_system_packages=yes
- pip: requirements=wanted.txt chdir=/srv virtualenv=env virtualenv_command="python3 -m venv"
- pip: requirements=wanted.txt chdir=/srv virtualenv=env
- pip: name=demo-a
  vars: {ansible_python_interpreter: /usr/bin/python3}
  check_mode: true
- shell: ls -d /srv/env/lib/*/site-packages/demo*
