# Installs the engines, and makes a root file system out of busybox. Neither engine gets a network.
export DEBIAN_FRONTEND=noninteractive
mkdir -p /etc/docker /etc/containers
echo '{"storage-driver": "vfs", "bridge": "none", "iptables": false}' >/etc/docker/daemon.json
apt-get -qq -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io install docker.io podman packer busybox-static opendoas >/dev/null
printf '[storage]\ndriver = "vfs"\nrunroot = "/run/containers"\ngraphroot = "/var/lib/containers"\n' >/etc/containers/storage.conf
systemctl start docker
ln -s /built/slipway /usr/local/bin/slipway
slipway shims /usr/local/bin >/dev/null

mkdir -p /srv/root/bin /srv/root/etc /srv/root/dev /srv/root/var /srv/root/srv
mkdir -m 1777 /srv/root/tmp /srv/root/var/tmp
cp /bin/busybox /srv/root/bin/
chroot /srv/root /bin/busybox --install -s /bin
printf 'root:x:0:0::/:/bin/sh\nweb:x:33:33::/tmp:/bin/sh\n' >/srv/root/etc/passwd
printf 'root:x:0:\nweb:x:33:\n' >/srv/root/etc/group
echo inside >/srv/root/etc/marker
tar -C /srv/root -cf /srv/root.tar .
