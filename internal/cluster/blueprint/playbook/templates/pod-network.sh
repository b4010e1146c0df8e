# Gives this node's pods a bridge, and a route to the pods of every other node.
set -euo pipefail
mode={{ cluster.network.plugin }} pods={{ cluster.network.pods }} services={{ cluster.network.services }} state={{ state_dir }}
{% raw %}
tunnel=slipway.vxlan protocol=77
name=$(sed -n 's/^node=//p' "$state/identity")

# While the API is away, as it may be at boot, the last list that it gave stands.
if /usr/local/bin/kubectl --kubeconfig /etc/kubernetes/kubelet.conf --cache-dir "$state/cache" --request-timeout 5s get nodes \
  -o jsonpath='{range .items[*]}{.metadata.name} {.spec.podCIDR} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}{end}' >"$state/nodes.new"; then
  mv "$state/nodes.new" "$state/nodes"
fi
nodes=$(grep -E '^[a-z0-9.-]+ ([0-9]+\.){3}0/24 ([0-9]+\.){3}[0-9]+( |$)' "$state/nodes" || true)
if ! read -r _ own_range own_address _ < <(awk -v name="$name" '$1 == name' <<<"$nodes"); then
  echo "the node $name has no range of pod addresses yet" >&2
  exit 1
fi
link=$(ip -o -4 address show to "$own_address/32" | awk '{ print $2; exit }')
mtu=$(cat "/sys/class/net/$link/mtu")

# A tunnel's hardware address follows from the node's range, so nodes need not tell each other theirs.
set_hardware_address() {
  local a b c
  IFS=. read -r a b c _ <<<"$1"
  printf -v hardware '02:77:%02x:%02x:%02x:00' "$a" "$b" "$c"
}

if [[ $mode == vxlan ]]; then
  # The tunnel has no authentication of its own, so only nodes may send into it.
  nft -f - <<END
table ip slipway-tunnel
delete table ip slipway-tunnel
table ip slipway-tunnel {
  chain arriving {
    type filter hook input priority filter - 1
    udp dport 8472 ip saddr != { $(cut -d' ' -f3 <<<"$nodes" | sort -u | paste -sd,) } drop
  }
}
END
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
