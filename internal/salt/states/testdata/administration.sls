unit: {file.managed: [name: /etc/systemd/system/idle.service, contents: ['[Service]', ExecStart=/bin/sleep 1d, ExecReload=/bin/touch /SCRATCH/reloaded, '[Install]', WantedBy=multi-user.target]]}
reread: {module.run: [service.systemctl_reload: []]}
known: {module.run: [service.available: [idle], service.missing: [none-such]]}
start: {module.run: [service.start: [idle], service.status: [idle]]}
reload: {module.run: [service.reload: [idle], file.file_exists: [/SCRATCH/reloaded]]}
stop: {module.run: [service.stop: [idle], service.status: [idle]]}
restart: {module.run: [service.restart: [idle], service.status: [idle]]}
enable: {module.run: [service.enable: [idle], service.enabled: [idle]]}
disable: {module.run: [service.disable: [idle], service.disabled: [idle]]}
enabled: {service.enabled: [name: idle]}
disabled: {service.disabled: [name: idle]}
mask: {module.run: [service.mask: [cron], service.masked: [cron]]}
unmask: {module.run: [service.unmask: [cron], service.masked: [cron]]}
mask_again: {service.masked: [name: cron]}
unmasked: {service.unmasked: [name: cron]}
listed: {file.managed: [name: /SCRATCH/listed, source: salt://questions/listed, template: jinja]}
packages:
  cmd.run:
    - name: |
        mkdir -p /srv/repo /srv/deb/DEBIAN; cd /srv/repo; : >Packages; rm -f /etc/apt/sources.list /etc/apt/sources.list.d/debian*
        for v in 1 2; do
          printf 'Package: tiny\nVersion: %s\nArchitecture: all\nMaintainer: x\nDescription: x\n' $v >../deb/DEBIAN/control
          dpkg-deb -b ../deb $v.deb >/dev/null
          { cat ../deb/DEBIAN/control; echo Filename: ./$v.deb; echo Size: $(stat -c %s $v.deb); echo SHA256: $(sha256sum <$v.deb | head -c 64); echo; } >>Packages
        done
        echo 'Acquire::AllowInsecureRepositories true; APT::Get::AllowUnauthenticated true; Acquire::Retries 0;' >/etc/apt/apt.conf.d/tiny
repository: {pkgrepo.managed: [name: 'deb file:/srv/repo ./', file: /etc/apt/sources.list.d/tiny.list]}
refresh: {file.managed: [name: /SCRATCH/refreshed, source: salt://questions/refreshed, template: jinja]}
install: {module.run: [pkg.install: [name: tiny, version: '1'], pkg.version_cmp: ['1:1', '2']]}
upgrade: {module.run: [pkg.upgrade: []]}
downgrade: {module.run: [pkg.install: [name: tiny, version: '1']]}
uptodate: {pkg.uptodate: []}
remove: {module.run: [pkg.remove: [name: tiny]]}
dead_repository: {pkgrepo.managed: [name: 'deb http://127.0.0.1:1/apt stable main', file: /etc/apt/sources.list.d/dead.list]}
no_repository: {pkgrepo.absent: [name: 'deb http://127.0.0.1:1/apt stable main']}
group: {group.present: [name: crew, gid: 4000]}
user: {user.present: [name: bob, uid: 4002, groups: [crew]]}
about_user: {module.run: [user.list_groups: [bob], user.primary_group: [bob]]}
users: {file.managed: [name: /SCRATCH/users, source: salt://questions/users, template: jinja]}
key: {ssh_auth.present: [name: AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA, user: bob, enc: ssh-ed25519]}
no_key: {ssh_auth.absent: [name: AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA, user: bob, enc: ssh-ed25519]}
no_user: {user.absent: [name: bob, purge: true]}
no_group: {group.absent: [name: crew]}
job: {cron.present: [name: echo hi, minute: 5]}
random_job: {cron.present: [name: echo hi, minute: random]}
no_job: {cron.absent: [name: echo hi]}
first_choice: {alternatives.install: [name: pick, link: /usr/local/bin/pick, path: /bin/true, priority: 5]}
second_choice: {alternatives.install: [name: pick, link: /usr/local/bin/pick, path: /bin/false, priority: 1]}
choose: {alternatives.set: [name: pick, path: /bin/false]}
automatic: {alternatives.auto: [name: pick]}
no_choice: {alternatives.remove: [name: pick, path: /bin/true]}
host: {host.present: [name: three.test, ip: 192.0.2.3]}
about_hosts: {module.run: [hosts.get_alias: [192.0.2.3], hosts.has_pair: [192.0.2.3, three.test]]}
all_hosts: {file.managed: [name: /SCRATCH/hosts, source: salt://questions/hosts, template: jinja]}
names: {file.managed: [name: /SCRATCH/names, source: salt://questions/names, template: jinja]}
small: {mount.mounted: [name: /mnt/s, device: tmpfs, fstype: tmpfs, mkmnt: true, opts: nr_inodes=100, persist: false]}
larger: {mount.mounted: [name: /mnt/s, device: tmpfs, fstype: tmpfs, mkmnt: true, opts: 'nr_inodes=200,nofail', persist: false]}
size: {cmd.run: [name: stat -fc %c /mnt/s; umount /mnt/s]}
set_grains: {module.run: [grains.setvals: [grains: {tier: one}], grains.set: [key: zone, val: east], grains.append: [tags, a]]}
drop_grain: {module.run: [grains.delkey: [tier]]}
