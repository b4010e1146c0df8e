# Prints what Slipway must know of a host before it changes any, as lines of name=value.
# $1 is the API's address, if keepalived is to hold it, $2 is where SSH came to, and $3 is the backups' schedule. No key is printed.
PATH=/usr/local/bin:$PATH:/usr/sbin:/sbin
state=/var/lib/slipway/cluster
# Another user would find nothing, and the host would pass for an empty one.
[ "$(id -u)" = 0 ] || { echo "problem=the work is done as $(id -un)"; exit; }

each() { sed "s/^/$1=/"; }
has() { [ ! -e "$2" ] || echo "has=$1"; }
kept() { [ ! -f "$state/$1" ] || echo "$1=$(cat "$state/$1")"; }

# This comes first: all that follows holds only if no step is changing the host.
[ ! -f /run/slipway-cluster.lock ] || flock --shared --nonblock /run/slipway-cluster.lock true || echo has=running-step
echo "time=$(date +%s)"
echo "machine=$(uname -m)"
echo "machine_id=$(cat /etc/machine-id)"
echo "kernel=$(uname -r)"
[ "$(wc -l </proc/swaps)" -le 1 ] || echo has=swap
[ -z "$3" ] || systemd-analyze calendar "$3" >/dev/null || echo has=bad-schedule
echo "cpus=$(nproc)"
awk '$1 == "MemTotal:" { print "memory_kib=" $2 }' /proc/meminfo
df -Pk /var/lib | awk 'NR == 2 { print "disk_free_kib=" $4 }'
[ ! -d /run/systemd/system ] || echo program=systemd
for program in apt-get ip flock; do
  ! command -v $program >/dev/null || echo "program=$program"
done
dpkg-query -W -f '${Status} ${Package}\n' 'containerd*' runc 'containernetworking*' iptables nftables zstd haproxy keepalived |
  awk '$3 == "installed" { print "package=" $4 }'
for service in docker haproxy keepalived containerd slipway-steward; do
  ! systemctl -q is-active $service || echo "running=$service"
done

ip -o -4 address show scope global | awk '{ print "address=" $2, $4 }'
getent ahostsv4 "$2" | awk '{ print "login_address=" $1; exit }'
default=$(ip -4 route show default | sed -n '1s/.* dev \([^ ]*\).*/\1/p')
[ -z "$default" ] || ip -o -4 address show dev "$default" scope global | awk -F '[ /]+' '{ print "route_source=" $4; exit }'
ss -Htln | awk '{ sub(/.*:/, "", $4); print "port=" $4 }'
! grep -qs '^nameserver' /etc/resolv.conf || echo has=name-servers
if [ -n "$1" ] && [ ! -f $state/identity ] && ping -n -c 1 -W 0.3 "$1" >/dev/null; then
  echo has=api-address-answers
fi

sed 's/^/identity./' $state/identity
kept version
kept upgrading
kept founders
kept runtime
kept keys
[ ! -f $state/steward.json ] || echo "steward=$(tr -d '\n' <$state/steward.json)"
! cmp -s /proc/$PPID/exe /opt/slipway/steward || echo has=this-steward
! systemctl -q is-failed slipway-backup.service || echo has=failed-backup
has guard /etc/systemd/system/multi-user.target.wants/slipway-network.service
has serving-certificate /var/lib/kubelet/pki/kubelet-server-current.pem
! iptables -S KUBE-ROUTER-FORWARD >/dev/null || echo has=policy-rules
for stamp in $state/steps/*; do
  [ ! -s "$stamp" ] || sha256sum --status -c "$stamp" || basename "${stamp%.*}" | each drifted
done
has founded $state/founded
has restoring $state/restoring
has etcd-data /var/lib/etcd/member
ls -d /opt/slipway/*/* | each file
ctr --connect-timeout 2s -n k8s.io images ls -q | each image

cd /etc/kubernetes || { echo end=yes; exit; }
has kubelet-login kubelet.conf
has authority pki/ca.crt
[ ! -f pki/ca.crt ] || has authority-keys pki/ca.key
ls manifests | each manifest
has keyring pki/slipway/secrets.json
sed -nE 's/^ *- --(encryption-provider-config|kubelet-certificate-authority)=/\1=/p' manifests/kube-apiserver.yaml
for file in pki/*.crt pki/etcd/*.crt; do
  [ ! -f "$file" ] || echo "certificate=$file $(base64 -w0 "$file")"
done
for file in admin.conf super-admin.conf controller-manager.conf scheduler.conf; do
  sed -n "s/^ *client-certificate-data: /certificate=$file /p" $file
done
kubelets=/var/lib/kubelet/pki/kubelet-client-current.pem
echo "certificate=kubelet.conf $(sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' $kubelets | base64 -w0)"
echo end=yes
