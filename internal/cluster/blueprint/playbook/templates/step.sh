# What every step of Slipway's blueprint starts with.
set -euo pipefail
PATH=/usr/local/bin:/usr/sbin:/sbin:$PATH

# A step of a run that was killed may still be at work.
exec 9>/run/slipway-cluster.lock
flock 9

# await SECONDS COMMAND...
await() {
  local deadline=$((SECONDS + $1)) said
  shift
  until said=$("$@" 2>&1); do
    if ((SECONDS >= deadline)); then
      printf 'gave up waiting for: %s\n%s\n' "$*" "$said" >&2
      return 1
    fi
    sleep 0.2
  done
}

{# A pool's node has no control plane, and its user data has little room. #}
{% if not is_user_data %}
# container_of COMPONENT prints the running container of one of this host's static pods.
container_of() {
  local pod id
  pod=$1-$(sed -n 's/^node=//p' {{ state_dir }}/identity)
  for id in $(ctr -n k8s.io containers ls -q \
    "labels.\"io.kubernetes.pod.namespace\"==kube-system,labels.\"io.kubernetes.pod.name\"==\"$pod\",labels.\"io.kubernetes.container.name\"==$1"); do
    ctr -n k8s.io tasks ls | awk -v id="$id" '$1 == id && $3 == "RUNNING" { print id }'
  done
}

# last_lines COMPONENT prints the end of a static pod's last two logs, since it may just have started again.
last_lines() {
  local log logs
  logs=$(ls -tr /var/log/pods/kube-system_"$1"-*/"$1"/*.log 2>/dev/null | tail -n 2) || true
  [[ -n $logs ]] || { echo "$1 has not started; see 'journalctl -u kubelet'" && return; }
  echo "the last lines of $1:"
  for log in $logs; do
    tail -n 2 "$log" | cut -d' ' -f4-
  done
}

# is_replaced COMPONENT OLD_CONTAINER
is_replaced() {
  local now
  now=$(container_of "$1")
  [[ -n $now && $now != *"${2:-none}"* ]] && return
  last_lines "$1"
  return 1
}

# restart_pod SECONDS COMPONENT. An API server would wait a minute for its watchers to leave.
restart_pod() {
  local old
  old=$(container_of "$2")
  [[ -z $old ]] || ctr -n k8s.io tasks kill "$old" || true
  await 8 is_replaced "$2" "$old" 2>/dev/null && return
  [[ -z $old ]] || ctr -n k8s.io tasks kill --signal KILL "$old" 2>/dev/null || true
  await "$1" is_replaced "$2" "$old"
}

# run_in_image IMAGE PROGRAM ARGUMENT... runs one of etcd's tools, which are static, on this host's files.
run_in_image() {
  local root status=0
  root=$(mktemp -d)
  ctr -n k8s.io images mount "$1" "$root" >/dev/null
  "$root/usr/local/bin/$2" "${@:3}" || status=$?
  ctr -n k8s.io images unmount --rm "$root" >/dev/null
  rmdir "$root"
  return $status
}

{% endif %}
prepare_kernel() {
  grep -qw overlay /proc/filesystems || modprobe overlay
  [[ -d /proc/sys/net/bridge ]] || modprobe br_netfilter
  sysctl -q -p /etc/sysctl.d/90-kubernetes.conf
}

# Calico and flannel put their plugins in /opt/cni/bin, so the distribution's must be there too, if those are in use.
start_containerd() {
  local plugin
  mkdir -p /opt/cni/bin /etc/cni/net.d
  for plugin in bridge host-local loopback portmap bandwidth; do
    [[ -e /opt/cni/bin/$plugin ]] || ln -f "/usr/lib/cni/$plugin" /opt/cni/bin/ 2>/dev/null || cp "/usr/lib/cni/$plugin" /opt/cni/bin/
  done
  systemctl -q is-enabled containerd || systemctl -q enable containerd
  systemctl restart containerd
}

# use_programs FOLDER
use_programs() {
  ln -sf "$1/kubeadm" "$1/kubelet" "$1/kubectl" /usr/local/bin/
}
