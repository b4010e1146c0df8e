# Unpacks the pinned containerd, runc and CNI plugins from their archives in the current folder.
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
