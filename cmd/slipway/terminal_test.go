package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/txtar"
)

func terminalProject(t *testing.T) (dir string) {
	t.Parallel()
	archive, err := txtar.ParseFile("testdata/terminal.txtar")
	if dir = t.TempDir(); err == nil {
		err = txtar.Write(archive, dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func touch(t *testing.T, dir, name string) {
	if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTerminalShowsProgressAndFoldsResults(t *testing.T) {
	dir := terminalProject(t)
	term := startOnTerminal(t, dir, "slipway play site.yml")
	term.await(`^\[=+ +\] 3/4 hosts  \w+  Wait for the gate  Web tier\n  slowest: web2, \d+s$`)

	term.typeIn("\n") // which must leave nothing of it behind

	// From now on, no row of the progress may be as wide as the terminal.
	if err := pty.Setsize(term.pty, &pty.Winsize{Cols: 20, Rows: 24}); err != nil {
		t.Fatal(err)
	}
	term.await(`^3/4 hosts .{9}\n  slowest: web2.{0,4}$`)
	touch(t, dir, "gate")
	term.finish(2,
		`^  ok +Greet +web\[1:4\]\n      hello$`,
		`^  changed +Loop \(b\) +web\[1:4\]$`,
		`^  changed +Wait for the gate +web\[1:4\]`,
		`^  ignored +Secret +web\[1:4\]\n +\(hidden by no_log\)$`, `!swordfish`,
		`^  failed +Break +web3, web4.*\n      exit code 3\n      \$ test -e fixed .*\n      stderr: broken\n +--> site.yml:17\n +17 \|     - name: Break$`,
		`^  web3, web4  1 ok, 2 changed, 1 ignored, 1 failed$`)

	touch(t, dir, "fixed")
	startOnTerminal(t, dir, "slipway resume").finish(0, `^  changed +Break +web3, web4`, `!Greet`)
}

func TestTerminalCountsRetriesDown(t *testing.T) {
	for name, test := range map[string]struct {
		line     string
		exitCode int
		last     string
	}{
		"play":  {"exec slipway play retry.yml", 99, `^  stopped  command  web1$`},
		"salt":  {"exec slipway salt --states . web1 state.apply retry", 130, `  failed +cmd.run false +web1`},
		"steps": {"exec slipway steps retry.yaml", 99, `^  1  failed .* false$`},
	} {
		t.Run(name, func(t *testing.T) {
			term := startOnTerminal(t, terminalProject(t), test.line)
			term.await(`^  retrying: web1 in (10m0|9m\d+)s, 2 attempts left$`)
			term.await(`^  retrying: web1 in 9m([0-4]?\d|5[0-7])s, `)
			term.typeIn("\x03")
			term.finish(test.exitCode, test.last)
		})
	}
}

func TestTerminalShowsFailuresOfStatesAndSteps(t *testing.T) {
	dir := terminalProject(t)
	startOnTerminal(t, dir, "slipway salt --states . '*' state.apply broken").finish(1,
		`^  ok +test.nop fine +web\[1:4\]`,
		`^  failed +cmd.run break +web\[1:4\].*\n      exit code 3\n      \$ echo broken >&2; exit 3\n      stderr: broken\n +--> broken.sls:2\n +2 \| break:$`,
		`^  web\[1:4\]  1 ok, 1 failed$`)
	startOnTerminal(t, dir, "slipway salt --states . '*' state.apply absent").finish(1, `^  failed +state.apply +web\[1:4\].*\n.*absent`)
	startOnTerminal(t, dir, "slipway salt --states . '*' state.apply").finish(1, `^  failed +state.apply +web\[1:4\].*\n.*No Top file`)
	startOnTerminal(t, dir, "slipway salt -b 2 '*' cmd.run 'echo same'").finish(0, `^  ok +cmd.run +web.*\n      same$`)
	startOnTerminal(t, dir, "slipway salt -L web1,ghost test.ping").finish(1, `^  unreachable +test.ping +ghost$`, `^      True$`)
	startOnTerminal(t, dir, "slipway exec all -a 'echo same'").finish(0, `\A  changed +command +web\[1:4\].*\n      same\n+\z`)
	startOnTerminal(t, dir, "slipway steps broken.yaml").finish(2,
		`^  failed +Break +web1.*\n.*exited with 3\n      \$ echo broken >&2; exit 3\n      stderr: broken\n +--> broken.yaml:1\n +1 \| - description: Break$`)
}

func TestTerminalKeepsAChosenOutput(t *testing.T) {
	dir := terminalProject(t)
	for line, want := range map[string]string{
		"ansible-playbook ping.yml":                             `^ok: \[web4\]`,
		"slipway play ping.yml | cat":                           `^ok: \[web4\]`,
		"slipway play ping.yml -v":                              `^ok: \[web4\]`,
		"TERM=dumb slipway play ping.yml":                       `^ok: \[web4\]`,
		"SLIPWAY_PLAIN=1 slipway play ping.yml":                 `^ok: \[web4\]`,
		"ANSIBLE_STDOUT_CALLBACK=default slipway play ping.yml": `^ok: \[web4\]`,
		"ANSIBLE_STDOUT_CALLBACK=json slipway play ping.yml":    `"plays"`,
		"slipway exec all -m ping -o":                           `^web4 \| SUCCESS`,
		"salt -i hosts.ini '*' test.ping":                       `^web4:\n    True`,
		"slipway salt '*' test.ping --out=txt":                  `^web4: True`,
	} {
		term := startOnTerminal(t, dir, line)
		if term.finish(0, want); strings.Contains(term.raw(), "\x1b7") || (strings.Contains(line, "dumb") && strings.Contains(term.raw(), "\x1b")) {
			t.Errorf("%s drew on the terminal: %q", line, term.raw())
		}
	}
	for line, isColored := range map[string]bool{
		"slipway play ping.yml": true, "NO_COLOR=1 slipway play ping.yml": false, "slipway salt '*' test.ping --no-color": false,
	} {
		term := startOnTerminal(t, dir, line)
		if term.finish(0, `^  ok .*ping +web\[1:4\]`); strings.Contains(term.raw(), "\x1b[0m") != isColored {
			t.Errorf("%s: %q", line, term.raw())
		}
	}
}

func TestTerminalLeavesPromptsAlone(t *testing.T) {
	term := startOnTerminal(t, terminalProject(t), "slipway play ask.yml")
	term.await(`^Name: \s*\z`)
	term.typeIn("ada\n")
	term.await(`^      before\n\[pause\]\nGo on:\s*\z`)
	term.typeIn("yes\n")
	term.finish(0, `^Name: ada$`, `^Go on:\nyes$`, `^      ada said yes$`)
}

func TestTerminalGetsNoControlCharacterFromAHost(t *testing.T) {
	dir := terminalProject(t)
	for _, line := range []string{
		"slipway play hostile.yml --diff", "slipway runs show --host web1", "slipway report -o -",
		"ansible-playbook hostile.yml --diff -v", "ANSIBLE_STDOUT_CALLBACK=json slipway play hostile.yml", "ANSIBLE_STDOUT_CALLBACK=yaml slipway play hostile.yml",
		"slipway drift hostile.yml --diff", "slipway exec web1 -a 'sh hostile.sh'", "ansible web1 -a 'sh hostile.sh'", "slipway steps hostile.yaml",
		"slipway salt web1 cmd.run 'sh '$PWD/hostile.sh", "slipway salt web1 state.single cmd.run 'sh '$PWD/hostile.sh",
		"for out in nested json yaml txt raw pprint newline_values_only; do slipway salt web1 cmd.run 'sh '$PWD/hostile.sh --out=$out; done",
	} {
		term := startOnTerminal(t, dir, "export XDG_STATE_HOME=$PWD/state; "+line+"; true")
		if term.finish(0, `\]0;title`); strings.Contains(term.raw(), "\r.") {
			t.Errorf("%s passed on a carriage return", line)
		}
	}
}

func TestLongCommandsShowTheirOutput(t *testing.T) {
	dir := terminalProject(t)
	defer touch(t, dir, "gate")
	const ownStore = "XDG_STATE_HOME=$PWD " // the other tests have runs going on too
	term := startOnTerminal(t, dir, ownStore+"slipway play chatty.yml")
	term.await(`^  web1 \| tick \*{8} \\u001b\[2J$`)
	follower := startOnTerminal(t, dir, ownStore+"slipway runs follow web1")
	follower.await(`^web1: Chat\nweb1 \| tick \*{8}`)
	touch(t, dir, "gate")
	term.finish(0, `^  changed +Chat +web1`, `!tick`)
	follower.finish(0, `!swordfish`, `!whisper`)
	if shown := term.raw(); strings.Contains(shown, "swordfish") || strings.Contains(shown, "whisper") {
		t.Errorf("a secret was shown: %q", shown)
	}
}

func TestPauseCanBeCutShort(t *testing.T) {
	dir := terminalProject(t)
	const tasks = "[{hosts: web1, gather_facts: false, tasks: [{pause: {minutes: 10}}, {debug: {msg: went on}}]}]"
	if err := os.WriteFile(filepath.Join(dir, "long.yml"), []byte(tasks), 0o600); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]struct {
		exitCode int
		printed  string
	}{"c": {0, `went on`}, "A": {2, `user requested abort!`}} {
		term := startOnTerminal(t, dir, "exec ansible-playbook long.yml")
		term.await(`continue early`)
		term.typeIn("no effect\n\x03")
		term.await(`Press 'C' to continue`)
		term.typeIn(key)
		term.finish(want.exitCode, want.printed)
	}
}
