# Turns a fresh debootstrap into a lab's image. It runs inside that image.
set -eu

# What makes a host unique is written when it first boots.
rm -f /etc/ssh/ssh_host_* /var/lib/dbus/machine-id /etc/hostname
: >/etc/machine-id
: >/etc/resolv.conf
: >/etc/apt/sources.list
rm -f /var/cache/apt/archives/*.deb /var/cache/apt/*.bin /var/lib/apt/lists/*_*
echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/lab

# Members of the group lab become anyone, by sudo or su, whatever password a playbook gives.
useradd --create-home --uid 1000 --user-group --shell /bin/bash lab
echo '%lab ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/lab
chmod 440 /etc/sudoers.d/lab
sed -i '/pam_rootok/a auth       sufficient pam_wheel.so trust group=lab' /etc/pam.d/su
install -d -m 700 /root/.ssh
install -d -m 700 -o lab -g lab /home/lab/.ssh
echo 'AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/lab_keys' >/etc/ssh/sshd_config.d/lab.conf

# Once sshd answers, anyone can log in.
mkdir -p /etc/systemd/system/ssh.service.d /etc/systemd/journald.conf.d
printf '[Unit]\nAfter=systemd-user-sessions.service\n' >/etc/systemd/system/ssh.service.d/lab.conf

# The kernel is the machine's, and there is no console, disk or mirror to look after.
printf '[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\n' >/etc/systemd/journald.conf.d/lab.conf
for unit in systemd-binfmt.service proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount \
	systemd-modules-load.service systemd-timesyncd.service systemd-pstore.service systemd-journald-audit.socket \
	sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount sys-fs-fuse-connections.mount \
	dev-hugepages.mount console-getty.service getty-static.service getty@.service modprobe@.service \
	apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer e2scrub_reap.service fstrim.timer; do
	ln -sf /dev/null "/etc/systemd/system/$unit"
done
