# Makes this machine a node of a pool. Whatever needs the network is tried for a quarter of an hour.
. /opt/slipway/step.sh
[[ ! -f {{ state_dir }}/version ]] || exit 0
retry() {
  local deadline=$((SECONDS + 900))
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 5
  done
}

# cloud-init has asked the metadata service already, with IMDSv2 where that is required.
instance=$(cloud-init query v1.instance_id | tr -c 'A-Za-z0-9\n' - | cut -c1-63 | sed 's/^-*//; s/-*$//')
name=$(hostname | tr A-Z a-z) provider=''
if [[ $(cloud-init query v1.cloud_name) == aws* ]]; then
  name=$instance provider=aws:///$(cloud-init query v1.availability_zone)/$instance
fi
mkdir -p {{ state_dir }} {{ program_dir }}
cat >{{ state_dir }}/identity <<END
{% for name, setting in cluster.identity.items() %}
{{ name }}={{ setting }}
{% endfor %}
node=$name
role=pool
END

packages=({{ cluster.node_packages | join(' ') }})
install_packages() {
  apt-get -q update && DEBIAN_FRONTEND=noninteractive apt-get -qy -o Dpkg::Options::=--force-confold --no-install-recommends install "${packages[@]}"
}
dpkg -s "${packages[@]}" &>/dev/null || retry install_packages 9>&-
arch=$(dpkg --print-architecture)
download() {
  local sum url=${2/@ARCH@/$arch}
  # The list has either one line, or one for each file.
  sum=$(curl -fsSL "${url%/*}/${3/@ARCH@/$arch}" | grep -E "^[0-9a-f]{64}( .*${url##*/})?$") || return
  curl -fsSLo "$1.new" "$url" && sha256sum -c <<<"${sum:0:64}  $1.new" && chmod 755 "$1.new" && mv "$1.new" "$1"
}
cd {{ program_dir }}
{% for program in cluster.programs %}
[[ -x {{ program.name }} ]] || retry download {{ program.name }} {{ program.url | quote }} {{ program.checksum_url | basename | quote }}
{% endfor %}
. /opt/slipway/runtime.sh
use_programs "$PWD"
# An older kernel may swap Secrets out.
dpkg --compare-versions "$(uname -r)" ge 6.4 || { swapoff -a && systemctl -q mask swap.target; }
prepare_kernel
start_containerd
systemctl -q enable kubelet

umask 077
cat >/run/slipway-join.yml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  bootstrapToken: {apiServerEndpoint: "{{ cluster.api.endpoint }}", token: "{{ pool.token }}", caCertHashes: ["{{ cluster.authority_hash }}"]}
nodeRegistration:
  name: "$name"
  criSocket: unix:///run/containerd/containerd.sock
  taints: {{ pool.taints | to_json }}
  kubeletExtraArgs:
  - {name: node-labels, value: "{% for name, label in pool.labels | dictsort %}{{ name }}={{ label }},{% endfor %}slipway/instance=$instance"}
  - {name: provider-id, value: "$provider"}
END
umask 022
join() {
  kubeadm join --config /run/slipway-join.yml {{ kubeadm_tolerance }} && return
  kubeadm reset --force --cri-socket unix:///run/containerd/containerd.sock --skip-phases remove-etcd-member
  false
}
retry join
rm /run/slipway-join.yml
echo {{ cluster.version }} >{{ state_dir }}/version
systemctl -q enable --now slipway-network
