# Fetches the packages "$@", and what the image lacks for them, into a flat repository at /mnt.
# It runs inside a throw-away copy of the image.
set -eu

apt-get -q --error-on=any update
fetch() {
	apt-get -q -y --download-only --no-install-recommends -o Dir::Cache::archives=/mnt -o APT::Sandbox::User=root install "$@"
}
# Packages that conflict can still be offered side by side.
fetch "$@" || for package; do fetch "$package"; done

cd /mnt
rm -rf lock partial
for file in *.deb; do
	[ -f "$file" ] || continue
	plain=$(echo "$file" | tr % _)
	[ "$plain" = "$file" ] || mv "$file" "$plain"
	dpkg-deb --field "$plain"
	printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$plain" "$(wc -c <"$plain")" "$(sha256sum "$plain")"
done >Packages
