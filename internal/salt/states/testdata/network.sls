start:
  cmd.run:
    - name: |
        test -e /SCRATCH/started && exit
        git config --global a.gone 1
        ip link add one type veth peer name two
        printf 'auto lo\niface lo inet loopback\n' >/etc/network/interfaces
        printf 'root: admin # the boss\nold: root\n' >/etc/aliases
        update-alternatives --quiet --install /srv/tool tool /bin/true 1
        systemctl start dbus networking
        dnsmasq --no-resolv --listen-address 127.0.0.9 --bind-interfaces --host-record a.test,192.0.2.1,2001:db8::1 \
          --cname b.test,a.test --txt-record a.test,hello --mx-host test,a.test,5 --dns-rr test,2,0161047465737400
        touch /SCRATCH/started
second: {network.managed: [name: two, proto: manual, hotplug: true]}
changed: {network.managed: [name: two, proto: static, ipaddr: 198.51.100.5/24]}
first:
  network.managed:
    - name: one
    - proto: static
    - ipaddr: 192.0.2.5
    - netmask: 255.255.255.0
    - mtu: 1400
    - dns: [192.0.2.53, 192.0.2.54]
    - ipv6proto: static
    - ipv6ipaddr: 2001:db8::5
    - ipv6netmask: 64
routes:
  network.routes:
    - name: two
    - routes:
      - {name: services, ipaddr: 10.254.0.0, netmask: 255.255.0.0, gateway: 198.51.100.5}
      - {ipaddr: 203.0.113.0/24, metric: 7}
system: {network.system: [enabled: true, require_reboot: true]}
network:
  cmd.run:
    - name: |
        cat /etc/network/interfaces /etc/network/if-*.d/route-two; ip route show dev two; grep ^CONF /etc/default/networking
git_value: {git.config_set: [name: a.b, value: 1, global: true]}
git_values: {git.config_set: [name: a.c, multivar: [x, y], global: true, user: root]}
git_gone: {git.config_unset: [name: a.gone, global: true]}
zone: {timezone.system: [name: Europe/Berlin]}
no_zone: {timezone.system: [name: Europe/Nowhere]}
locale: {locale.present: [name: de_DE.UTF-8]}
no_locale: {locale.present: [name: xx_XX.UTF-8]}
language: {locale.system: [name: de_DE.UTF-8]}
alias: {alias.present: [name: root, target: [a, b]]}
new_alias: {alias.present: [name: new, target: root]}
no_alias: {alias.absent: [name: old]}
answers: {debconf.set: [name: demo, data: {demo/sure: {type: boolean, value: true}, demo/word: {type: string, value: two words}}]}
job: {cron.present: [name: 'true', hour: 1]}
variable: {cron.env_present: [name: A, value: 1 2]}
other_variable: {cron.env_present: [name: B, value: b]}
no_variable: {cron.env_absent: [name: B]}
settings:
  cmd.run:
    - name: cat /etc/timezone /etc/aliases /etc/default/locale; readlink -f /etc/localtime; crontab -l; grep -A1 ^de /etc/locale.gen
questions: {file.managed: [name: /SCRATCH/answers, source: salt://questions/system, template: jinja]}
