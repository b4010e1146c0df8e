#!/bin/sh
# Stands in for the programs that a Debian lab host cannot run, or that take long to install.
# It answers the calls that are known to change nothing. Every other call is logged, and fails.
case "${0##*/} $*" in
"apk add --simulate -- "*) echo '(1/1) Installing demo (1.0-r0)' ;;
"dnf"*" --assumeno "*)
	printf 'Installing:\n demo noarch 1.0-1 demo 1 k\nTransaction Summary\nOperation aborted.\n'
	exit 1 ;;
"rpm -q --all "*) ;;
"rpm -q "*) exit 1 ;;
"zypper "*" search "*) echo '<stream/>' ;;
"zypper "*" --dry-run "*) echo '<stream><install-summary><to-install><solvable name="demo"/></to-install></install-summary></stream>' ;;
"pacman --query "* | "pacman --sync --groups --groups" | "pacman --sync --list") ;;
"pacman "*"--print-format =%n %v "*) echo '=demo 1.0-1' ;;
"pacman "*"--print-format =%n "*) echo '=demo' ;;
"helm version") echo 'Version:"v3.14.0"' ;;
"helm list "* | "helm repo list "*) echo '[]' ;;
"helm plugin list") echo NAME ;;
"helm show chart "*) echo '{name: demo, version: 1.0.0, dependencies: [{name: other}]}' ;;
"firewall-cmd --get-default-zone") echo public ;;
"firewall-cmd "*--query-*) echo no; exit 1 ;;
"grubby --info=ALL") echo 'args="quiet selinux=0"' ;;
"modprobe -n "*) ;;
*) echo "stand-in ${0##*/} $*" | tee -a /var/log/stand-ins >&2; exit 99 ;;
esac
