# Keeps strangers from this node's ports and pods. With a built-in network, it also gives the pods a bridge, and a
# route to the pods of every other node.
#   guard    writes the firewall from the last list of nodes, which stands while the API is away
#   apply    does that, and writes the routes
#   sync     asks the API for the list first
#   follow   does so whenever a node comes or goes
set -euo pipefail
mode={{ cluster.network.plugin }} pods={{ cluster.network.pods }} services={{ cluster.network.services }} state={{ state_dir }}
trusted={{ cluster.network.trusted | join(',') }} enforces={{ cluster.network.policies }}
{% raw %}
name=$(sed -n 's/^node=//p' $state/identity) role=$(sed -n 's/^role=//p' $state/identity)
form='^[a-z0-9.-]+ ([0-9]+\.){3}[0-9]+/[0-9]+ ([0-9]+\.){3}[0-9]+( |$)'
fields='{.metadata.name} {.spec.podCIDR} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}'
get_nodes() { /usr/local/bin/kubectl --kubeconfig /etc/kubernetes/kubelet.conf --cache-dir $state/cache get nodes "$@"; }

if [[ $1 == follow ]]; then
  bash $0 sync || true
  exec 3< <(get_nodes --watch --output-watch-events -o jsonpath="{.type} ${fields//'{.'/'{.object.'}")
  # Routes are lost when their link goes down, so they are written again every so often.
  while true; do
    due=$((SECONDS + 15))
    while ((SECONDS < due)); do
      read -r -t 15 -u 3 event line || { (($? > 128)) && break || exit 0; }
      is_connected=yes
      [[ $line =~ $form ]] || continue
      if grep -qsxF -e "$line" $state/nodes; then
        [[ $event != DELETED ]] || bash $0 sync
      else
        [[ $event == DELETED ]] || bash $0 sync
      fi
    done
    [[ -z ${is_connected:-} ]] || touch $state/nodes
    bash $0 apply || true
  done
fi

exec 8>/run/slipway-network.lock
flock 8
if [[ $1 == sync ]] && get_nodes --request-timeout 5s -o jsonpath="{range .items[*]}$fields{end}" >$state/nodes.new; then
  # A pool's node that was cut off for an hour has been forgotten. kubelet registers only as it starts.
  if [[ $role == pool && -n $(find $state -name nodes -mmin +50) ]] && ! grep -q "^$name " $state/nodes.new; then
    systemctl --no-block restart kubelet
  fi
  mv $state/nodes.new $state/nodes
fi
nodes=$(grep -sE "$form" $state/nodes || true)
read -r _ own_range own_address _ < <(awk -v name="$name" '$1 == name' <<<"$nodes") || {
  [[ $1 != guard ]] || exit 0
  echo "the node $name has no range of pod addresses yet" >&2
  exit 1
}

planes=$(cat $state/control-planes 2>/dev/null || true) etcd='' tunnels='' strangers='' waiting=''
[[ $role != control-plane ]] || etcd="tcp dport { 2379, 2380 } drop"
case $mode in
vxlan | flannel) tunnels='udp dport 8472 drop' ;;
calico) tunnels='udp dport 4789 drop; tcp dport 179 drop; ip protocol 4 drop' ;;
esac
[[ $mode == none ]] || strangers="ip daddr { $pods, $services } drop"

# kube-router marks what it lets through, but learns of a pod only after that has started. Once the cluster has a
# policy, a connection waits for the mark. The file carries that over a reboot.
chains=$(nft list chains ip)
if [[ $enforces == on && $chains =~ KUBE-NWPLCY-[A-Z0-9]{16} ]]; then
  touch $state/has-policies
elif [[ $enforces == off || $chains == *KUBE-ROUTER-FORWARD* ]]; then
  rm -f $state/has-policies
fi
[[ ! -f $state/has-policies ]] || waiting="ip saddr $own_range drop; ip daddr $own_range drop"

nft -f - <<END
table inet slipway-guard
delete table inet slipway-guard
table inet slipway-guard {
  set nodes { type ipv4_addr; elements = { $(cut -d' ' -f3 <<<"$nodes" | sort -u | paste -sd,) } }
  set trusted { type ipv4_addr; flags interval; auto-merge; elements = { 127.0.0.0/8${planes:+,$planes}${trusted:+,$trusted} } }
  chain ports {
    type filter hook input priority filter - 1
    iif lo accept; ip saddr @trusted accept
    $etcd
    ip saddr @nodes accept
    $tunnels
    ip saddr $pods accept
    tcp dport 10250 drop
  }
  chain pods {
    type filter hook prerouting priority dstnat - 1
    ct state established,related accept; iif lo accept; ip saddr $pods accept; ip saddr @nodes accept; ip saddr @trusted accept
    $strangers
  }
  chain policies {
    type filter hook forward priority filter + 1
    ct state != new accept; meta mark & 0x20000 != 0 accept; ip protocol icmp accept
    $waiting
  }
}
END
[[ $1 != guard && ($mode == vxlan || $mode == routes) ]] || exit 0

tunnel=slipway.vxlan protocol=77
nodes=$(grep -F '.0/24 ' <<<"$nodes")
link=$(ip -o -4 address show to "$own_address/32" | awk '{ print $2; exit }')
mtu=$(cat "/sys/class/net/$link/mtu")

# A tunnel's hardware address follows from the node's range, so nodes need not tell each other theirs.
set_hardware_address() {
  local a b c
  IFS=. read -r a b c _ <<<"$1"
  printf -v hardware '02:77:%02x:%02x:%02x:00' "$a" "$b" "$c"
}

if [[ $mode == vxlan ]]; then
  mtu=$((mtu - 50))
  set_hardware_address "$own_range"
  if [[ $(cat "/sys/class/net/$tunnel/address" 2>/dev/null) != "$hardware" ]]; then
    ip link delete "$tunnel" 2>/dev/null || true
    ip link add "$tunnel" address "$hardware" mtu "$mtu" type vxlan id 77 local "$own_address" dev "$link" dstport 8472 nolearning
  fi
  ip address replace "${own_range%/*}/32" dev "$tunnel"
  ip link set "$tunnel" up
fi

routes='' forwarding=''
while read -r other range address _; do
  if [[ $other == "$name" ]]; then
    continue
  elif [[ $mode == vxlan ]]; then
    set_hardware_address "$range"
    forwarding+="fdb replace $hardware dev $tunnel dst $address self permanent"$'\n'
    routes+="neighbour replace ${range%/*} lladdr $hardware dev $tunnel nud permanent"$'\n'
    routes+="route replace $range via ${range%/*} dev $tunnel onlink protocol $protocol"$'\n'
  else
    routes+="route replace $range via $address dev $link protocol $protocol"$'\n'
  fi
done <<<"$nodes"
for range in $(ip route show protocol "$protocol" | cut -d' ' -f1); do
  [[ $range == "$services" || $routes == *"route replace $range "* ]] || routes+="route delete $range protocol $protocol"$'\n'
done
# Without a default route, a packet for a Service would be refused before kube-proxy's rules saw it.
[[ -n $(ip route show default) ]] || routes+="route replace $services dev $link protocol $protocol"$'\n'

nft list table ip slipway >/dev/null 2>&1 || nft -f - <<END
table ip slipway {
  chain leaving {
    type nat hook postrouting priority srcnat + 1
    ip saddr $pods ip daddr != $pods masquerade
  }
}
END

# Version 0.4.0 is the newest that the plugins of Ubuntu 22.04 read.
config=$(
  cat <<END
{"cniVersion": "0.4.0", "name": "slipway", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "forceAddress": true, "hairpinMode": true, "mtu": $mtu,
   "ipam": {"type": "host-local", "ranges": [[{"subnet": "$own_range"}]]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
END
)
if [[ $config != "$(cat /etc/cni/net.d/10-slipway.conflist 2>/dev/null)" ]]; then
  echo "$config" >/etc/cni/net.d/.slipway
  mv /etc/cni/net.d/.slipway /etc/cni/net.d/10-slipway.conflist
fi

bridge -force -batch - <<<"$forwarding"
ip -force -batch - <<<"$routes"
{% endraw %}
