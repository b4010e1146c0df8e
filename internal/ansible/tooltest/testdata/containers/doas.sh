useradd -m asked
useradd -m trusted
useradd -m barred
echo asked:sesame | chpasswd
printf 'permit asked\npermit nopass trusted\n' >/etc/doas.conf
as() {
	user=$1
	shift
	su "$user" -c "cd && slipway exec -i localhost, -c local all -b --become-method community.general.doas $*" >/tmp/said 2>&1 || true
	cat /tmp/said
}
as trusted -a whoami | grep -x root
as trusted -a whoami --become-user nobody | grep -x nobody
as asked -a whoami -e ansible_doas_pass=sesame | grep -x root
as asked -m raw -a whoami -e ansible_become_password=sesame | grep '^root'
as asked -a whoami | grep 'Missing doas password'
as asked -a whoami -e ansible_doas_pass=wrong | grep 'Incorrect doas password'
as barred -a whoami | grep 'cannot become root through doas.*not permitted'
