#!/usr/bin/env bash
# "make image" runs this. It builds an execution environment on a minimal Debian, without a container engine.
# ansible-core is in it as the library that collections' plugins need, and the shims come before its commands.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
tag=${TAG:-slipway:latest} suite=${SUITE:-trixie} output=bin/slipway-image.tar
# shellcheck disable=SC2016 # apt expands it
mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | sed -n 1p)}

work=$(mktemp -d "${TMPDIR:-/var/tmp}/slipway-image.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root
read -ra packages <<<"ansible-core python3-ansible-runner ca-certificates dumb-init git openssh-client rsync ${PACKAGES:-}"
quietly() { "$@" >"$work/log" 2>&1 || { tail -n 20 "$work/log" >&2; exit 1; }; }
quietly unshare --mount debootstrap --variant=minbase "$suite" "$root" ${mirror:+"$mirror"}
cp /etc/hosts "$root/etc/" # the mirror may be named there
printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d" # no service starts
quietly chroot "$root" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "${packages[@]}"

install -m 755 bin/slipway "$root/usr/local/bin/slipway"
unshare --mount --pid --fork --mount-proc="$root/proc" chroot "$root" /usr/local/bin/slipway shims /usr/local/bin >/dev/null
# OpenShift and AWX may run it as any user, but always in the group 0.
chroot "$root" useradd --uid 1000 --gid 0 --home-dir /runner runner
install -d -m 775 -o 1000 -g 0 "$root/runner"
rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root"/etc/{hostname,hosts,resolv.conf}
# The mirror that was used may be a private one, with a password.
echo "deb $(sed -n 's/^DEF_MIRROR="\(.*\)"/\1/p' "$(command -v debootstrap)" | sed -n 1p) $suite main" >"$root/etc/apt/sources.list"
rm -f "$root/var/log/bootstrap.log"

mkdir "$work/image"
tar -c -C "$root" --sort=name --numeric-owner --exclude='./dev/*' . >"$work/image/layer.tar"
cat >"$work/image/config.json" <<END
{
  "architecture": "$(chroot "$root" dpkg --print-architecture)",
  "os": "linux",
  "config": {
    "User": "1000",
    "WorkingDir": "/runner",
    "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/runner", "USER=runner", "LANG=C.UTF-8"],
    "Entrypoint": ["dumb-init", "--"],
    "Cmd": ["bash"],
    "Labels": {"ansible-execution-environment": "true"}
  },
  "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$work/image/layer.tar" | cut -c1-64)"]}
}
END
echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$tag\"], \"Layers\": [\"layer.tar\"]}]" >"$work/image/manifest.json"
tar -c -C "$work/image" -f "$output.part" manifest.json config.json layer.tar
mv "$output.part" "$output"
echo "$output holds $tag. Load it with 'docker load -i $output' or 'podman load -i $output'."
