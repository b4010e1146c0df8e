# Makes the pinned runtime the host's own. Running containers outlive the restart.
{% include 'runtime-unpack.sh' %}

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
