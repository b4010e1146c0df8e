#!/usr/bin/env bash
# "make dist" runs this. The same commit and Go release give the same bytes. It needs GNU tar and dpkg-deb.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
export LC_ALL=C TZ=UTC SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}

# An untagged commit sorts before every release, and after the commits before it.
version=$(git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null || git log -1 --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=v0.0.0-%cd-%h)
version=${version#v}
[[ -z $(git status --porcelain) ]] || version+=+dirty

work=$(mktemp -d dist.XXXXXX.tmp)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/out" "$work/share/doc/slipway"
"$GO" run ./packaging/manual "$work/share"
gzip -9n "$work"/share/man/man1/*
git ls-files -z README.md docs examples | tar -c --null -T - | tar -x --no-same-permissions -C "$work/share/doc/slipway"
cp LICENSE "$work/share/doc/slipway/copyright"

# settle takes out of a tree what depends on who made it and when.
settle() {
  chmod -R u=rwX,go=rX "$1"
  find "$1" -exec touch -h -d "@$SOURCE_DATE_EPOCH" {} +
}

for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
  system=${platform%/*} architecture=${platform#*/}
  name=slipway-$version-$system-$architecture
  mkdir -p "$work/$name/bin"
  GOOS=$system GOARCH=$architecture "$GO" build -ldflags='-s -w' -tags embedagents -o "$work/$name/bin/slipway" ./cmd/slipway
  cp -r "$work/share" "$work/$name/"
  settle "$work/$name"
  tar -c -C "$work" --sort=name --format=gnu --owner=0 --group=0 --numeric-owner "$name" | gzip -n >"$work/out/$name.tar.gz"
  [[ $system == linux ]] || continue

  root=$work/deb-$architecture
  mkdir -p "$root/DEBIAN"
  mv "$work/$name" "$root/usr"
  cat >"$root/DEBIAN/control" <<END
Package: slipway
Version: ${version//-/\~}
Architecture: $architecture
Maintainer: ${MAINTAINER:-The Slipway project}
Installed-Size: $(find "$root/usr" -type f -printf '%s\n' | awk '{ sum += $1 } END { print int(sum / 1024) }')
Section: admin
Priority: optional
Suggests: openssh-client, bash-completion
Description: runs Ansible playbooks and Salt states, and builds Kubernetes clusters
 One static program that works over SSH, with no Python, master or daemon on the hosts.
END
  (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  settle "$root"
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$work/out/slipway_${version//-/\~}_$architecture.deb" >/dev/null
done

(cd "$work/out" && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .)
rm -rf dist
mv "$work/out" dist
cat dist/SHA256SUMS
