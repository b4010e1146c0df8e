# Gives the cases something to change.
export DEBIAN_FRONTEND=noninteractive
apt-get -qq -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io install \
	cron dbus git gnupg iptables procps python3-pip rsync subversion tzdata ufw >/dev/null
systemctl start dbus
/cases/slipway shims /opt/shims
: >/var/log/stand-ins
install /cases/stand-in.sh /usr/local/bin/stand-in
for name in apk dnf dnf5 rpm zypper pacman helm firewall-cmd grubby modprobe; do ln -s stand-in /usr/local/bin/$name; done
mkdir -p /etc/apk /etc/yum.repos.d /etc/selinux /srv/folder /srv/mounted /srv/jobs /srv/fragments /srv/empty
: >/etc/apk/world
printf 'SELINUX=disabled\nSELINUXTYPE=targeted\n' >/etc/selinux/config

cd /srv
printf 'one\n#two\n# BEGIN\n# END\n' | tee text folder/text fragments/a >/dev/null
printf '[a]\nb = 1\n' >settings.ini
echo '{"finished": 1}' >jobs/j1
tar -cf folder.tar folder
python3 -m zipfile -c folder.zip folder
mount -t tmpfs none mounted
echo 'none /srv/mounted tmpfs defaults 0 0' >>/etc/fstab
echo '192.0.2.9 old' >>/etc/hosts
echo 'deb http://old.invalid/ a b' >/etc/apt/sources.list.d/old.list
printf '# Lines below here are managed by Salt, do not edit\nOLD=1\n# SALT_CRON_IDENTIFIER:old\n0 0 1 1 * old\n' | crontab -
echo 'old: root' >>/etc/aliases
echo 'old ssh-ed25519 AAAA' >known_hosts
useradd -m old
groupadd unused
mkdir -p /root/.ssh /etc/modules-load.d /etc/salt
echo 'ssh-ed25519 AAAA old' >>/root/.ssh/authorized_keys
echo old >/etc/modules-load.d/old.conf
printf 'old: 1\nlisted: [old]\n' >/etc/salt/grains
update-alternatives --quiet --install /srv/tool tool /bin/true 1
update-alternatives --quiet --install /srv/tool tool /bin/false 2
update-alternatives --quiet --set tool /bin/true
iptables -A FORWARD -s 192.0.2.9 -j DROP

for name in running stopped; do
	printf '[Service]\nExecStart=/bin/sleep 1d\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/$name.service
done
systemctl -q enable --now running
systemctl -q mask masked
echo '# This line awaits a daemon-reload.' >>/etc/systemd/system/running.service
printf '#!/bin/sh\n[ "$1" = status ] && exit 3\ntouch /srv/init-script-ran\n' >/etc/init.d/script
chmod +x /etc/init.d/script

# deb NAME VERSION builds a package into /srv/debs, which apt knows.
deb() {
	mkdir -p package/DEBIAN debs
	printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: Nobody\nDescription: demo\n' "$1" "$2" >package/DEBIAN/control
	dpkg-deb -Znone -b package "debs/$1$2.deb" >/dev/null
	{ cat package/DEBIAN/control; printf 'Filename: ./%s\nSize: %s\n\n' "$1$2.deb" "$(stat -c %s "debs/$1$2.deb")"; } >>debs/Packages
}
deb demo 1
deb demo 2
deb held 1
echo 'deb [trusted=yes] copy:/srv/debs ./' >/etc/apt/sources.list.d/demo.list
apt-get -qq update -o Dir::Etc::sourcelist=sources.list.d/demo.list -o Dir::Etc::sourceparts=- -o APT::Get::List-Cleanup=0
dpkg -i debs/demo1.deb debs/held1.deb >/dev/null
apt-mark hold held
apt-mark auto demo

gpg -q --batch --passphrase '' --quick-generate-key demo@example.com ed25519 sign never
gpg --export --armor >key.asc
gpgconf --kill all
openssl genrsa -out key.pem 2048
openssl req -x509 -key key.pem -subj /CN=demo -out certificate.pem

git config --global user.name Demo
git config --global user.email demo@example.com
git init -q -b main origin
echo one >origin/file
git -C origin add file
git -C origin commit -qm one
git clone -q origin behind
git clone -q origin edited
echo two | tee origin/file >edited/file
git -C origin commit -qam two
touch behind/file # so that git would refresh its index
svnadmin create svn
svn import -qm one folder file:///srv/svn/one
svn checkout -q file:///srv/svn working
svn import -qm two folder file:///srv/svn/two
echo edited >working/one/text

# This kernel may have no modules, and a lab host could load none, so /proc gets a list of our own.
mkdir -p /proc-of-kernel "/lib/modules/$(uname -r)"
: >"/lib/modules/$(uname -r)/modules.builtin"
mount --rbind /proc /proc-of-kernel
mount --make-rprivate /proc-of-kernel
mount --make-private /proc
mount -t tmpfs proc /proc
ln -s /proc-of-kernel/* /proc
rm -f /proc/modules /proc/sys
mkdir /proc/sys
mount --rbind /proc-of-kernel/sys /proc/sys
echo 'old 1 0 - Live' >/proc/modules
