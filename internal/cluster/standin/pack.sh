# Each function writes a tar file of programs that are installed on this host.
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir -p "$root"/{tmp,etc,run}
chmod 755 "$root"
chmod 1777 "$root/tmp"

add() {
  for file in "$@" $(ldd "$@" 2>/dev/null | grep -o '/lib[^ :]*\.so[^ :]*' | sort -u); do
    [ ! -f "$file" ] || install -D "$file" "$root$file"
  done
}

layer() {
  add "$(command -v "$1")" /lib64/ld-linux-x86-64.so.2 # a static program may still ask for the loader
  tar c -C "$root" .
}

kube_proxy_layer() {
  add /usr/sbin/ip{,6}tables{,-save,-restore} /usr/lib/*-linux-gnu/xtables/*.so
  layer kube-proxy
}

kube_router_layer() {
  add /usr/sbin/ip{,6}tables{,-save,-restore} /usr/lib/*-linux-gnu/xtables/*.so /usr/sbin/ipset /etc/protocols
  layer kube-router
}

nginx_layer() {
  add /usr/lib/nginx/modules/ngx_stream_module.so /etc/passwd /etc/group
  mkdir -p "$root"/var/{log,lib}/nginx
  layer nginx
}

busybox_layer() {
  mkdir "$root/bin"
  cp /bin/busybox "$root/bin"
  chroot "$root" /bin/busybox --install -s /bin
  tar c -C "$root" .
}

etcd_layer() {
  add /usr/local/bin/etcd{ctl,utl}
  layer etcd
}

# kubeadm runs "pause -v" to see that a cluster can start a pod.
pause_layer() {
  printf '#!/bin/sh\ntrap "exit 0" TERM INT\n[ "$1" = -v ] || { sleep 2147483647 & wait; }\n' >"$root/pause"
  chmod +x "$root/pause"
  busybox_layer
}

# Kubespray always installs nerdctl, and with crictl as its image tool asks it only for completions.
nerdctl_stand_in() {
  printf '#!/bin/sh\ntest "$1" = completion && echo "# nerdctl is not installed"\n' >"$root/nerdctl"
  chmod +x "$root/nerdctl"
  tar c -C "$root" nerdctl
}
