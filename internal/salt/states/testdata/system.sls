group: {group.present: [name: crew, gid: 4000]}
user: {user.present: [name: ann, uid: 4001, fullname: Ann A, groups: [crew], shell: /bin/sh]}
user_changed: {user.present: [name: ann, shell: /bin/bash]}
members: {group.present: [name: crew, addusers: [root]]}
as_user: {cmd.run: [name: 'id -Gn; pwd; echo $HOME', runas: ann]}
owned: {file.managed: [name: /SCRATCH/owned, contents: x, user: ann, group: crew, mode: 4755]}
key: {ssh_auth.present: [name: AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA, user: ann, enc: ssh-ed25519, comment: c]}
host: {host.present: [name: one.test, ip: 192.0.2.1]}
host_only: {host.only: [name: 192.0.2.2, hostnames: [two.test, two]]}
host_absent: {host.absent: [name: two, ip: 192.0.2.2]}
package: {pkg.installed: [name: cron, refresh: false]}
packages: {pkg.installed: [pkgs: [bash, unzip], refresh: false]}
latest: {pkg.latest: [name: unzip, refresh: false]}
held: {pkg.held: [name: unzip]}
unheld: {pkg.unheld: [name: unzip]}
removed: {pkg.removed: [name: unzip]}
purged: {pkg.purged: [name: unzip]}
dead: {service.dead: [name: cron, enable: false]}
running: {service.running: [name: cron, enable: true]}
no_service: {service.running: [name: none-such]}
masked: {service.masked: [name: rsync]}
job: {cron.present: [name: echo hi, minute: 5, comment: why]}
job_changed: {cron.present: [name: echo ho, identifier: echo hi, hour: 1, minute: 5, comment: why]}
parameter: {sysctl.present: [name: net.ipv4.ip_nonlocal_bind, value: 1]}
alternative: {alternatives.install: [name: thing, link: /usr/local/bin/thing, path: /bin/true, priority: 5]}
mounted: {mount.mounted: [name: /mnt/t, device: tmpfs, fstype: tmpfs, mkmnt: true, opts: noexec]}
relaxed: {mount.mounted: [name: /mnt/t, device: tmpfs, fstype: tmpfs, opts: rw]}
options: {cmd.run: [name: 'grep " /mnt/t " /proc/mounts | grep -c noexec; true']}
unmounted: {mount.unmounted: [name: /mnt/t, persist: true]}
about_user: {module.run: [user.info: [ann]]}
about_group: {module.run: [group.info: [crew]]}
about_service: {module.run: [service.status: [cron]]}
about_packages: {module.run: [pkg.version: [unzip, none-such]]}
about_addresses: {module.run: [network.ip_addrs: [interface: lo, include_loopback: true]]}
about_loopback: {module.run: [network.interface: [lo]]}
about_host: {module.run: [hosts.get_ip: [one.test]]}
grain: {module.run: [grains.setval: [role, web]]}
sources: {cmd.run: [name: 'mkdir -p top && echo x > top/f && tar czf a.tgz top', cwd: /SCRATCH]}
archive: {archive.extracted: [name: /SCRATCH/out, source: /SCRATCH/a.tgz]}
seen: {cmd.run: [name: 'crontab -l; cat /home/ann/.ssh/authorized_keys /etc/sysctl.d/99-salt.conf; grep 192.0.2 /etc/hosts; stat -c %a /SCRATCH/owned; rm /SCRATCH/a.tgz']}
