# The folder has no /proc.
mknod -m 666 /srv/root/dev/null c 1 3 || { touch /srv/root/dev/null && mount --bind /dev/null /srv/root/dev/null; }
slipway play -i /srv/root, -c community.general.chroot site.yml -e '{"expected": "root none"}'
test -s /srv/root/tmp/large
test -z "$(ls -A /srv/root/var/tmp)"

# It must not restart the controller.
if slipway exec -i /srv/root, -c chroot all -m reboot >/tmp/said; then exit 1; fi
grep 'would reboot the control node' /tmp/said
