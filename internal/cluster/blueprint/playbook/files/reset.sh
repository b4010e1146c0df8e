# Takes a host out of Kubernetes. The identity goes last, so that an interrupted run can be repeated.
# With $1 = keep, etcd's data and the keys are set aside rather than deleted, and the operator's own files stay.
# $2 is a pattern for the files under /etc/kubernetes that are not the operator's.
set -euo pipefail
PATH=/usr/local/bin:/usr/sbin:/sbin:$PATH
state=/var/lib/slipway/cluster
exec 9>/run/slipway-cluster.lock
flock 9

units=(kubelet slipway-{network,steward,pod-network}.service slipway-{backup,pod-network}.timer slipway-backup.service)
if grep -qx balancer=keepalived $state/identity && grep -qx role=control-plane $state/identity; then
  units+=(keepalived haproxy)
fi
for unit in "${units[@]}"; do
  systemctl -q disable --now "$unit" 2>/dev/null || true
done

# Without this, kubeadm would wait minutes for an API that is going away, and then change etcd's members.
rm -f /etc/kubernetes/admin.conf
# Containers outlive a stopped containerd, and etcd must not run while its data is moved.
if command -v ctr >/dev/null && systemctl start containerd; then
  for task in $(ctr -n k8s.io tasks ls -q); do
    ctr -n k8s.io tasks kill --all --signal KILL "$task" 2>/dev/null || true
  done
fi
if [[ ${1:-} == keep && -d /var/lib/etcd/member ]]; then
  aside=$(mktemp -d "/var/lib/etcd-before-restore-$(date +%Y%m%d-%H%M%S)-XXXX")
  cp -a /etc/kubernetes/pki "$aside/"
  mv /var/lib/etcd/member "$aside/"
fi
own=$state/own-files
if [[ ${1:-} == keep && -d /etc/kubernetes && ! -f $own.tar ]]; then
  find /etc/kubernetes -regextype posix-extended ! -type d ! -regex "/etc/kubernetes/($2)" -print0 |
    (umask 077 && tar -cPf $own.new --null -T -)
  mv $own.new $own.tar
fi
if command -v kubeadm >/dev/null; then
  kubeadm reset --force --cri-socket unix:///run/containerd/containerd.sock --skip-phases remove-etcd-member
fi

for link in cni0 slipway.vxlan flannel.1 vxlan.calico; do
  ip link delete $link 2>/dev/null || true
done
ip route flush protocol 77
for table in 'ip slipway' 'ip slipway-tunnel' 'inet slipway-guard' 'ip kube-proxy' 'ip6 kube-proxy'; do
  nft "delete table $table" 2>/dev/null || true
done
if rules=$(iptables-save 2>/dev/null); then
  grep -vE '^(:|-A )(KUBE-|CNI-|FLANNEL-|cali-)|-[jg] (KUBE-|CNI-|FLANNEL-|cali-)|"cali:' <<<"$rules" | iptables-restore || true
fi

rm -rf /var/lib/etcd/{member,restored} /etc/kubernetes /etc/cni/net.d/* /var/lib/cni /var/cache/slipway
if [[ ${1:-} == keep && -f $own.tar ]]; then
  tar -xPf $own.tar
fi
rm -f /etc/systemd/system/slipway-{network,steward,backup,pod-network}.{service,timer} /opt/slipway/{network.sh,pod-network.sh,steward}
systemctl reset-failed slipway-backup.service 2>/dev/null || true
rm -rf $state/steps
rm -rf $state
