# Functions that build small repositories under /srv on a lab host. Each has demo-a in versions
# 1.0-1 and 2.0-1, demo-b, which needs demo-lib, and demo-c, which provides demo-virtual.

tools() { DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io install "$@" >/dev/null; }

# deb NAME VERSION [FIELD...]
deb() {
	root=$(mktemp -d) name=$1 version=$2
	shift 2
	mkdir -p "$root/DEBIAN" "$root/etc" /srv/deb
	chmod 755 "$root"
	echo setting >"$root/etc/$name.conf"
	echo "/etc/$name.conf" >"$root/DEBIAN/conffiles"
	printf '#!/bin/sh\ncat /usr/sbin/policy-rc.d >/tmp/policy 2>&1 || true\n' >"$root/DEBIAN/postinst"
	chmod 755 "$root/DEBIAN/postinst"
	case "$*" in *Architecture*) ;; *) set -- "$@" "Architecture: all" ;; esac
	printf '%s\n' "Package: $name" "Version: $version" "Section: misc" "Maintainer: Nobody <nobody@example.com>" "$@" "Description: demo" >"$root/DEBIAN/control"
	file=/srv/deb/${name}_$version.deb
	dpkg-deb -Znone -b "$root" "$file" >/dev/null
	{
		cat "$root/DEBIAN/control"
		printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "${file##*/}" "$(stat -c %s "$file")" "$(sha256sum <"$file" | cut -c-64)"
	} >>/srv/deb/Packages
}

apt_repository() {
	deb demo-a 1.0-1
	deb demo-a 1.1-1
	deb demo-a 2.0-1
	deb demo-lib 1.0-1
	deb demo-b 1.0-1 "Depends: demo-lib" "Recommends: demo-extra"
	deb demo-extra 1.0-1 "Provides: demo-either"
	deb demo-c 1.0-1 "Provides: demo-virtual, demo-either"
	deb demo-strict 1.0-1 "Depends: demo-a (>= 2.0)"
	deb demo-orphan 1.0-1 "Depends: demo-nothing (>= 1)"
	deb foreign 1.0-1 "Architecture: i386"
	dpkg --add-architecture i386
	echo 'deb [trusted=yes] copy:/srv/deb ./' >/etc/apt/sources.list.d/demo.list
	apt-get -qq update
}

# rpm_package NAME VERSION [TAG...]
rpm_package() {
	name=$1 version=$2
	shift 2
	printf '%s\n' "Name: $name" "Version: $version" "Release: 1" "Summary: demo" "License: MIT" "BuildArch: noarch" "$@" %description demo %files >/tmp/demo.spec
	rpmbuild --quiet -bb -D '_rpmdir /srv/rpm' /tmp/demo.spec
}

rpm_repository() {
	tools rpm createrepo-c "$@"
	rpm_package demo-a 1.0
	rpm_package demo-a 2.0
	rpm_package demo-lib 1.0
	rpm_package demo-b 1.0 "Requires: demo-lib"
	rpm_package demo-c 1.0 "Provides: demo-virtual"
	echo '<comps><group><id>demos</id><name>Demo Tools</name><packagelist><packagereq type="mandatory">demo-c</packagereq></packagelist></group></comps>' >/srv/rpm/comps.xml
	createrepo_c -q -g comps.xml /srv/rpm
	# Debian's rpm keeps its database in the home folder, where its other tools do not look.
	mkdir -p /etc/rpm /etc/yum.repos.d /etc/zypp/repos.d /etc/dnf/vars
	echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
	rpm --initdb
	echo 12 >/etc/dnf/vars/releasever
	printf '[demo]\nname=demo\nbaseurl=file:///srv/rpm\nenabled=1\ngpgcheck=0\n' | tee /etc/zypp/repos.d/demo.repo >/etc/yum.repos.d/demo.repo
}

# pacman_package NAME VERSION [KEY VALUE KEY_IN_INDEX]
pacman_package() {
	root=$(mktemp -d)
	printf '%s = %s\n' pkgname "$1" pkgbase "$1" pkgver "$2" pkgdesc demo arch any size 1 ${3:+"$3" "$4"} >"$root/.PKGINFO"
	tar -C "$root" -czf "/srv/pacman/$1-$2-any.pkg.tar.gz" .PKGINFO
	rm -rf "/tmp/index/$1"-[0-9]*
	mkdir -p "/tmp/index/$1-$2"
	printf '%%%s%%\n%s\n\n' FILENAME "$1-$2-any.pkg.tar.gz" NAME "$1" VERSION "$2" ARCH any \
		CSIZE "$(stat -c %s "/srv/pacman/$1-$2-any.pkg.tar.gz")" ${3:+"$5" "$4"} >"/tmp/index/$1-$2/desc"
	(cd /tmp/index && tar -czf /srv/pacman/demo.db -- *)
}

pacman_repository() {
	tools pacman-package-manager
	mkdir -p /srv/pacman /var/lib/pacman
	pacman_package demo-a 1.0-1
	pacman_package demo-a 2.0-1
	pacman_package demo-lib 1.0-1
	pacman_package demo-b 1.0-1 depend demo-lib DEPENDS
	pacman_package demo-c 1.0-1 provides demo-virtual PROVIDES
	printf '[options]\nSigLevel = Never\n[demo]\nServer = file:///srv/pacman\n' >/etc/pacman.conf
}

# signing_key leaves a new key in /srv/key.asc and /srv/key.gpg, and its fingerprint in /srv/key.id.
signing_key() {
	tools gnupg
	gpg -q --batch --passphrase '' --quick-generate-key demo@example.com rsa2048 sign never
	gpg --export --armor >/srv/key.asc
	gpg --export >/srv/key.gpg
	gpg --with-colons --list-keys 2>/dev/null | grep ^fpr | cut -d: -f10 >/srv/key.id
}

# serve offers /srv on port 8000 of the host's loopback.
serve() {
	systemd-run -q python3 -m http.server -b 127.0.0.1 -d /srv 8000
	until bash -c ': </dev/tcp/127.0.0.1/8000' 2>/dev/null; do sleep 0.1; done
}

# checkouts makes /srv/git, /srv/outer, which has that as a submodule, and /srv/svn. Their commits have fixed ids.
checkouts() {
	cat >/srv/commit <<-'END'
		#!/bin/sh
		export GIT_AUTHOR_DATE='2020-01-01T00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00Z'
		echo "$1" >file && git add -A && git commit -qm "$1"
	END
	chmod +x /srv/commit
	printf '[user]\nname=Demo\nemail=demo@example.com\nsigningkey=demo@example.com\n[protocol "file"]\nallow=always\n[init]\ndefaultBranch=main\n' >~/.gitconfig
	git init -q /srv/git && cd /srv/git
	/srv/commit one && git tag -am v1 v1 && git tag -sm signed signed
	git checkout -qb side && /srv/commit two
	git checkout -q main && /srv/commit three
	git init -q /srv/outer && cd /srv/outer
	git submodule -q add /srv/git inner && /srv/commit outer
	svnadmin create /srv/svn
	svn import -qm one /srv/git/file file:///srv/svn/one/file
	svn import -qm two /srv/git/file file:///srv/svn/two/file
}

# wheels makes pip find demo-a 1.0 and 2.0 in /srv/wheels, and look nowhere else.
wheels() {
	mkdir -p /srv/wheels && cd /tmp
	for version in 1.0 2.0; do
		info=demo_a-$version.dist-info
		mkdir "$info"
		printf 'Metadata-Version: 2.1\nName: demo-a\nVersion: %s\n' $version >"$info/METADATA"
		printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$info/WHEEL"
		printf '%s,,\n' "$info/METADATA" "$info/WHEEL" "$info/RECORD" >"$info/RECORD"
		python3 -m zipfile -c "/srv/wheels/demo_a-$version-py3-none-any.whl" "$info"
	done
	printf '[global]\nno-index = true\nfind-links = /srv/wheels\ndisable-pip-version-check = true\n' >/etc/pip.conf
	echo demo-a==1.0 >/srv/wanted.txt
}
