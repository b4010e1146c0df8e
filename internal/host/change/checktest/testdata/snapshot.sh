# Prints all that check mode must leave alone. A file's ctime moves with any write, chmod or chown.
# Left out are logs, the kernel's own folders, and what apt and systemd keep for themselves.
find / /tmp /srv/mounted -xdev \( -path '/proc*' -o -path /sys -o -path /dev -o -path /run -o -path /cases -o -path /var/log \
	-o -path /var/lib/systemd -o -path '/var/cache/apt/*.bin' -o -path '*/tmp/systemd-private-*' \) -prune \
	-o -type d -printf '%p %m %U %G\n' -o -printf '%p %m %U %G %s %C@ %l\n' | sort -u
dpkg-query -W -f 'package ${Package} ${Version} ${Status}\n'
systemctl show -p Id,ActiveState,InvocationID,UnitFileState,NeedDaemonReload running stopped masked cron ufw
findmnt -rno TARGET,SOURCE,OPTIONS | grep -v ^/run | sed 's/^/mount /'
for save in iptables-save ip6tables-save; do $save | sed '/^#/d; s/ \[[0-9:]*\]$//'; done
cat /etc/passwd /etc/group /etc/shadow /var/log/stand-ins
sysctl net.ipv4.ip_default_ttl
echo "host $(hostname)"
