# Makes the pinned containerd, runc and CNI plugins the host's own, from their archives in the current folder.
# Running containers outlive the restart.
runtime={{ runtime_dir }}
if [[ ! -d $runtime ]]; then
  draft=/opt/slipway/.runtime
  rm -rf $draft
  mkdir -p $draft/cni
  tar -xzf containerd.tar.gz -C $draft --no-same-owner --strip-components 1 bin/{containerd,containerd-shim-runc-v2,ctr}
  tar -xzf cni-plugins.tar.gz -C $draft/cni --no-same-owner ./{bridge,host-local,loopback,portmap,bandwidth}
  install runc $draft
  $draft/runc --version && $draft/containerd --version || exit
  sync $draft/{c*,runc} $draft/cni/*
  mv $draft $runtime
fi
rm -f containerd.tar.gz cni-plugins.tar.gz runc
mkdir -p /opt/cni/bin
ln -f $runtime/cni/* /opt/cni/bin/ 2>/dev/null || cp --remove-destination $runtime/cni/* /opt/cni/bin/
ln -sf $runtime/{containerd,containerd-shim-runc-v2,ctr,runc} /usr/local/bin/
cat >/etc/systemd/system/containerd.service <<END
[Unit]
Description=containerd
After=network.target dbus.service

[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Delegate=yes
KillMode=process
Restart=always
RestartSec=5
TasksMax=infinity
LimitNPROC=infinity
LimitNOFILE=1048576
OOMScoreAdjust=-999

[Install]
WantedBy=multi-user.target
END
systemctl -q reenable containerd
systemctl try-restart containerd
echo {{ cluster.runtime }} >{{ state_dir }}/runtime
