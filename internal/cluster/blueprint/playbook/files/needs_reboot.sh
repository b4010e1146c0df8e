# Prints why the host needs a reboot, if it does. Debian leaves the usual mark only where unattended-upgrades is installed.
[ ! -e /run/reboot-required ] || echo "a package asks for it"
booted=$(systemctl show --timestamp unix --property UserspaceTimestamp --value 2>/dev/null) ||
  booted=$(awk '$1 == "btime" { print "@" $2 }' /proc/stat)
find /boot -maxdepth 1 -name 'vmlinu[xz]-*' -newerct "$booted" -printf '%f is new\n' 2>/dev/null
grep -sh ' (deleted)$' /proc/[0-9]*/maps | grep -m 1 -o ' /usr/lib/[^ ]*\.so[^ ]*' |
  sed 's/^ //; s/$/ has been replaced, but is still in use/'
