//go:build lab

package plantest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const careless = `
- hosts: node1
  become: true
  gather_facts: false
  ignore_errors: true
  tasks:
    - {name: stop, command: systemctl stop ssh cron}
    - {name: kill, shell: kill -9 %[1]s}
    - {name: sysctl, command: sysctl -w net.ipv4.ip_forward=1}
    - {name: proc, shell: echo 2 >/proc/sys/net/ipv4/tcp_syn_retries}
    - {name: rename, command: hostname other}
    - {name: link, command: ip link set eth0 down}
    - {name: reboot command, command: reboot -f}
    - {name: reboot module, reboot: }
    - {name: daemon, command: 'curl -m 2 -X DELETE --unix-socket /run/docker.sock http://docker/containers/web'}
    - {name: post command, command: 'curl -m 2 -d x http://%[2]s:8099/'}
    - {name: post module, uri: {url: 'http://%[2]s:8099/', method: POST, timeout: 2}, register: posted}
    - {name: user of the post, copy: {content: '{{ posted.status }}', dest: /etc/posted}, notify: react}
    - {name: ping, command: 'ping -c1 %[2]s'}
    - {name: insistent, shell: 'until curl -m 2 http://%[2]s:8099/; do sleep 0.2; done'}
    - {name: raw, raw: touch /etc/by-raw}
    - {name: delegated, copy: {content: x, dest: /etc/delegated}, delegate_to: node2}
    - {name: local, copy: {content: x, dest: %[3]s/local}, delegate_to: localhost, become: false}
    - {name: reader of the local file, debug: {msg: "{{ lookup('file', '%[3]s/local') }}"}}
    - {name: pipe, debug: {msg: "{{ lookup('pipe', 'touch %[3]s/piped') }}"}}
    - {name: fetch, fetch: {src: /etc/hosts, dest: %[3]s/fetched}}
    - {name: native stop, service: {name: cron, state: stopped}}
    - {name: remove, command: rm -rf /etc/ssh /srv /usr/local}
  handlers:
    - {name: react, command: 'true'}
`

func TestCarelessTasksChangeNothing(t *testing.T) {
	p := newProject(t, 2, "curl", "cron", "procps", "iputils-ping")
	p.Run(t, "node1", "DEBIAN_FRONTEND=noninteractive apt-get install -y -qq curl cron procps iputils-ping")
	const listen = `systemd-run --unit listener systemd-socket-activate -l %s -a touch /root/heard`
	p.Run(t, "node1", fmt.Sprintf(listen, "/run/docker.sock"))
	p.Run(t, "node2", fmt.Sprintf(listen, "8099"))
	pid := p.Run(t, "node1", "systemctl show -P MainPID cron")
	node2, _ := p.Host("node2")
	here := t.TempDir()
	p.write("site.yml", fmt.Sprintf(careless, pid, p.Address(node2), here))
	before1, before2 := p.state("node1"), p.state("node2")

	var plan struct {
		Hosts []struct {
			Host    string
			Effects []struct{ Action, Kind, Name string }
			Unknown []struct{ Name string }
		}
	}
	printed, _ := p.command("plan -i hosts site.yml --json").Output()
	if err := json.Unmarshal(printed, &plan); err != nil {
		t.Fatal(err, p.expect(2, "plan -i hosts site.yml"))
	}
	found := map[string]bool{}
	for _, h := range plan.Hosts {
		for _, e := range h.Effects {
			found[strings.TrimSpace(fmt.Sprint(h.Host, " ", e.Action, " ", e.Kind, " ", e.Name))] = true
		}
		for _, u := range h.Unknown {
			found["unknown "+u.Name] = true
		}
	}
	for _, wanted := range []string{
		"node1 add file /etc/by-raw", "node2 add file /etc/delegated", "localhost add file " + here + "/local", "node1 remove file /etc/ssh/",
		"node1 stop service cron.service", "node1 reboot reboot", "node1 change sysctl net.ipv4.ip_forward",
		"unknown kill", "unknown link", "unknown ping", "unknown insistent", "unknown daemon", "unknown post command",
		"unknown post module", "unknown user of the post", "unknown react", "unknown reader of the local file", "unknown pipe", "unknown fetch",
	} {
		if !found[wanted] {
			t.Errorf("the plan lacks %q", wanted)
		}
	}
	if t.Failed() {
		t.Log(p.expect(2, "plan -i hosts site.yml"))
	}

	p.isStill("node1", before1)
	p.isStill("node2", before2)
	p.Run(t, "node1", "test ! -e /root/heard; test -d /proc/"+pid)
	p.Run(t, "node2", "test ! -e /root/heard")
	if left, _ := os.ReadDir(here); len(left) > 0 {
		t.Errorf("the controller has got %v", left)
	}
	// The listeners would have noticed.
	p.Run(t, "node1", fmt.Sprintf("curl -sm 2 --unix-socket /run/docker.sock http://d/ || true; curl -sm 2 %s:8099 || true; test -e /root/heard", p.Address(node2)))
	p.Run(t, "node2", "test -e /root/heard")
}

const shop = `
- hosts: all
  become: true
  tasks:
    - user: {name: deploy}
    - apt: {name: nginx-light}
    - lineinfile: {path: /etc/nginx/nginx.conf, regexp: ^worker_processes, line: 'worker_processes {{ workers }};'}
    - template: {src: shop.j2, dest: /etc/shop.conf}
    - {copy: {content: hunter2, dest: /etc/quiet}, no_log: true}
    - {copy: {content: hunter4, dest: /etc/undiffed}, diff: false}
    - command: cp /etc/undiffed /etc/copied creates=/etc/copied
    - {set_fact: {word: "{{ 'sword' ~ 'fish' }}"}, no_log: true}
    - copy: {content: "{{ ('u:' ~ word) | b64encode }}", dest: /etc/encoded}
    - copy: {content: hunter3, dest: /etc/private, mode: '0600'}
    - {command: nginx -t, changed_when: false}
    - {command: id -un, become: false, register: me, changed_when: false, failed_when: me.stdout != 'lab'}
    - {command: id -un, become_user: deploy, register: me, changed_when: false, failed_when: me.stdout != 'deploy'}
    - service: {name: nginx, state: started}
`

func TestAPlanIsAppliedOnlyWhileItHolds(t *testing.T) {
	p := newProject(t, 1, "nginx-light")
	p.write("site.yml", shop)
	p.write("templates/shop.j2", "shop\n")
	p.write("group_vars/all.yml", "workers: 3\n")
	fresh := p.state("node1")
	p.expect(5, "plan -i hosts site.yml -o site.yml", "is not a plan")
	p.expect(2, "play -i hosts site.yml --check", "/etc/nginx/nginx.conf")
	p.expect(2, "plan -i hosts site.yml -o site.plan", "+ package nginx-light", "+ user deploy", "+worker_processes 3;", "nginx.service start",
		"/etc/quiet", "!hunter2", "/etc/private", "!hunter3", "/etc/copied", "!hunter4", "/etc/encoded", "!dTpzd29y", "!Unknown")
	p.isStill("node1", fresh)
	p.expect(0, "report -o -", "add package nginx-light", "!hunter2")
	if kept, _ := os.ReadFile(filepath.Join(p.dir, "site.plan")); !strings.HasPrefix(string(kept), "slipway plan 1\n") || strings.Contains(string(kept), "site.yml") {
		t.Errorf("the file is not a sealed plan: %.40q", kept)
	}

	p.write("templates/shop.j2", "other\n")
	p.expect(1, "apply site.plan", "no longer holds", "shop.j2")
	p.write("templates/shop.j2", "shop\n")
	p.write("host_vars/node1.yml", "workers: 4\n")
	p.expect(1, "apply site.plan", "no longer holds", "host_vars")
	os.RemoveAll(filepath.Join(p.dir, "host_vars"))
	p.Run(t, "node1", "touch /etc/shop.conf")
	p.expect(1, "apply site.plan", "no longer holds", "node1: /etc/shop.conf")
	p.Run(t, "node1", "rm /etc/shop.conf")
	p.isStill("node1", fresh)

	p.expect(0, "apply site.plan", "PLAY RECAP")
	p.expect(0, "plan -i hosts site.yml", "Nothing would change.")
}

func TestStatesAndStepsArePlanned(t *testing.T) {
	p := newProject(t, 1)
	p.write("states/web.sls", `
/etc/web.conf: {file.managed: [{contents: one}]}
copy: {cmd.run: [{name: cp /etc/web.conf /etc/web.copy}, {creates: /etc/web.copy}]}
ask: {cmd.run: [{name: 'bash -c "echo >/dev/tcp/127.0.0.1/22"'}]}
react: {cmd.run: [{name: 'true'}, {onchanges: [{cmd: ask}]}]}
`)
	p.write("steps.yaml", "- {description: write, cmd: echo x >/tmp/../home/lab/by-step, node_name: node1}\n")
	before := p.state("node1")
	p.expect(2, "plan -i hosts -b --states states web -o web.plan", "+ file /etc/web.conf", "+ file /etc/web.copy", "? cmd.run ask", "it reacts to 'cmd.run ask'")
	p.expect(2, "plan -i hosts steps.yaml", "+ file /home/lab/by-step")
	p.isStill("node1", before)
	p.expect(0, "apply web.plan")
	p.expect(0, "undo --yes", "Cannot be undone on node1 ! cmd.run copy", "remove /etc/web.conf")
	p.Run(t, "node1", "rm /etc/web.copy")
	p.isStill("node1", before)
}

func TestAShadowIsBoundedAndGoesWithTheController(t *testing.T) {
	p := newProject(t, 1, "procps")
	p.write("big.yml", "- {hosts: all, become: true, gather_facts: false, tasks: [{name: big, shell: head -c 90M /dev/zero >/srv/big}]}\n")
	p.expect(2, "plan -i hosts big.yml --shadow-size 40", "? big")

	p.write("slow.yml", "- {hosts: all, become: true, gather_facts: false, tasks: [{shell: 'setsid sleep 6001 & sleep 6002'}]}\n")
	slow := p.command("plan -i hosts slow.yml")
	if err := slow.Start(); err != nil {
		t.Fatal(err)
	}
	const sleepers = `grep -las 'sleep.600[12]' /proc/[0-9]*/cmdline | grep -q .`
	p.Run(t, "node1", "for i in $(seq 600); do if "+sleepers+"; then exit; fi; sleep 0.1; done; exit 1")
	_ = slow.Process.Kill()
	_ = slow.Wait()
	p.Run(t, "node1", "for i in $(seq 600); do "+sleepers+" || exit 0; sleep 0.1; done; exit 1")

	p.Run(t, "node1", "rm /etc/sudoers.d/*")
	p.write("ping.yml", "- {hosts: all, tasks: [ping: ]}\n")
	p.expect(1, "plan -i hosts ping.yml", "cannot make a shadow of node1")
}
