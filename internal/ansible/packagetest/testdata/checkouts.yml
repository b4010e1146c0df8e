# prepare: tools git subversion; signing_key; checkouts
- git: repo=/srv/git dest=/tmp/a/b
  check_mode: true
  diff: true
- git: repo=/srv/git clone=no version=v1
- git: repo=/srv/git dest=/tmp/a/b version=v1 umask=027
- git: repo=/srv/git dest=/tmp/a/b version=v1
- git: repo=/srv/git dest=/tmp/a/b
  check_mode: true
  diff: true
- git: repo=/srv/git dest=/tmp/a/b version=side
  diff: true
- shell: cd /tmp/a/b; git status -sb; stat -c %a .; echo edit >file; cd /srv/git; git checkout -q side; /srv/commit four; git checkout -q main
- git: repo=/srv/git dest=/tmp/a/b version=side
- git: repo=/srv/git dest=/tmp/a/b update=no
- git: repo=/srv/git dest=/tmp/a/b force=yes
- git: repo=/srv/git/.git dest=/tmp/a/b version=side
- git: repo=/srv/git/.git dest=/tmp/a/b version=nothing
  # loose: cmd rc
- git: repo=/srv/nothing dest=/tmp/c
  # loose: cmd
- git: repo=/srv/git dest=/tmp/shallow depth=1
- git: repo=/srv/git dest=/tmp/shallow depth=1 version=side
- git: repo=/srv/git dest=/tmp/shallow depth=1 version=v1 archive=/tmp/v1.tar archive_prefix=x/
- git: repo=/srv/git dest=/tmp/shallow depth=1 version=v1 archive=/tmp/v1.tar archive_prefix=x/
- git: repo=/srv/git dest=/tmp/shallow depth=1 version=v1 separate_git_dir=/tmp/shallow.git
- git: repo=/srv/git dest=/tmp/bare bare=yes remote=up
- git: repo=/srv/git dest=/tmp/bare bare=yes remote=up
- git: repo=/srv/git dest=/tmp/single single_branch=yes version=side
- git: repo=/srv/git dest=/tmp/signed version=signed verify_commit=yes
- git: repo=/srv/git dest=/tmp/signed version=signed verify_commit=yes gpg_allowlist=ABCD
  # loose: msg rc stdout stderr before
- git: repo=/srv/git dest=/tmp/signed version=main verify_commit=yes
  # loose: cmd
- git: repo=/srv/outer dest=/tmp/outer
- git: repo=/srv/outer dest=/tmp/outer
- shell: cd /tmp; tar tf v1.tar; cat a/b/file outer/inner/file; git -C shallow rev-list --count HEAD; git -C shallow branch -a; git -C single branch -a
- subversion: repo=file:///srv/svn dest=/tmp/s revision=1
  check_mode: true
- subversion: repo=file:///srv/svn dest=/tmp/s revision=1
- subversion: repo=file:///srv/svn dest=/tmp/s
  check_mode: true
- subversion: repo=file:///srv/svn dest=/tmp/s username=me password=secret
- subversion: repo=file:///srv/svn dest=/tmp/s
- shell: echo edit >/tmp/s/one/file
- subversion: repo=file:///srv/svn dest=/tmp/s
- subversion: repo=file:///srv/svn dest=/tmp/s force=yes
- subversion: repo=file:///srv/svn dest=/tmp/a
- subversion: repo=file:///srv/svn dest=/tmp/a in_place=yes
- subversion: repo=file:///srv/svn dest=/tmp/e export=yes
- subversion: repo=file:///srv/svn checkout=no update=no
- shell: ls -A /tmp/e; cat /tmp/s/one/file
