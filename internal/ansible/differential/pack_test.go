package differential

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/vault"
)

// program is an ansible-playbook, real or ours.
type program struct {
	command, env []string
	// ownsAccounts puts the account files back after each run.
	ownsAccounts bool
}

// showVariables is the play that follows each case. It runs on the controller, since the case's hosts may have failed.
const showVariables = `{"name": "variables", "hosts": "localhost", "gather_facts": false, "tasks": [{"debug": {"msg":
"> variables {% set all = [] %}{% for h in [hostvars.CASEa, hostvars.CASEb] %}{% set _ = all.append(
{'v': h.v | default('-'), 'w': h.w | default('-'), 'r': h.r | default('-')}) %}{% endfor %}{{ all | to_json }}"}}]}`

func caseName(i int) string { return fmt.Sprintf("case%04d", i) }

var (
	caseBanner = regexp.MustCompile(`^PLAY \[(case\d+)\]`)
	recapLine  = regexp.MustCompile(`^(case\d+)[ab] +: `)
)

// outcomes runs the cases, and returns all that is compared of each.
func (p program) outcomes(t *testing.T, cases []object) (all []string) {
	for len(all) < len(cases) { // a play whose hosts all fail ends a run
		all = append(all, p.runPack(t, cases[len(all):])...)
	}
	return all
}

// runPack returns the outcomes of the cases that one run reached.
func (p program) runPack(t *testing.T, cases []object) (outcomes []string) {
	dir := t.TempDir()
	if err := writePack(dir, cases); err != nil {
		t.Fatal(err)
	}
	output, seen, current := p.run(t, dir), map[string][]string{}, ""
	for line := range strings.Lines(output) {
		if match := caseBanner.FindStringSubmatch(line); match != nil {
			current = match[1]
			seen[current] = append(seen[current], "PLAY")
		} else if match := recapLine.FindStringSubmatch(line); match != nil {
			seen[match[1]] = append(seen[match[1]], strings.Join(strings.Fields(line), " "))
		} else if kept := observed(line); kept != "" {
			seen[current] = append(seen[current], kept)
		}
	}
	for i := 0; i < len(cases) && seen[caseName(i)] != nil; i++ {
		lines := append(seen[caseName(i)], filesIn(filepath.Join(dir, "hosts", caseName(i)))...)
		outcomes = append(outcomes, strings.NewReplacer(dir, "$WORK", caseName(i), "CASE").Replace(strings.Join(lines, "\n")+"\n"))
	}
	if outcomes == nil {
		t.Fatalf("%s ran no case:\n%s", p.command[0], output)
	}
	return outcomes
}

func (p program) run(t *testing.T, dir string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute)
	defer cancel()
	argv := append(append([]string{}, p.command...), "-i", "inventory", "--vault-password-file", "password", "site.yml")
	if p.ownsAccounts {
		defer saveAccounts(t)()
	}
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.WaitDelay, command.SysProcAttr = dir, time.Second, &syscall.SysProcAttr{Setsid: true}
	command.Env = append([]string{
		"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + dir, "LC_ALL=C.UTF-8", "ANSIBLE_FORKS=1", "ANSIBLE_TRANSPORT=local",
		"ANSIBLE_PIPELINING=1", "ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3", "ANSIBLE_INTERNAL_POLL_INTERVAL=0.002",
	}, p.env...)
	output, err := command.CombinedOutput()
	if command.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%s: %v\n%s", argv[0], err, output)
	}
	return string(output)
}

// writePack writes one project that holds all the cases, each with hosts and files of its own.
func writePack(dir string, cases []object) error {
	secret, err := vault.Encrypt([]byte("sesame"), []byte("password"), "", nil)
	if err != nil {
		return err
	}
	files := map[string]string{
		"password": "password", "group_vars/all.yml": "secret: !vault " + text(string(secret)), "inventory": "", "site.yml": "",
	}
	for i, c := range cases {
		named := strings.NewReplacer("CASE", caseName(i), "NUMBER", fmt.Sprintf("%04d", i)).Replace
		files["inventory"] += named("[CASE]\nCASEa\nCASEb\n")
		files["site.yml"] += named("- " + text(c.fixed["play"]) + "\n- " + strings.ReplaceAll(showVariables, "\n", " ") + "\n")
		own := maps.Clone(c.fixed["files"].(object).fixed)
		maps.Copy(own, c.fixed["files"].(object).optional)
		for path, contents := range own {
			if _, isText := contents.(string); !isText {
				contents = text(contents)
			}
			files[named(path)] = named(contents.(string))
		}
		if start, hasTarget := c.fixed["start"].(string); hasTarget {
			if err := prepareTarget(filepath.Join(dir, "hosts", caseName(i)), start, c.fixed["contents"].(string)); err != nil {
				return err
			}
		}
	}
	for path, contents := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, path), []byte(contents), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// saveAccounts returns a function that puts the account files back as they are now.
func saveAccounts(t *testing.T) (restore func()) {
	saved := map[string][]byte{}
	for _, name := range []string{"passwd", "shadow", "group", "gshadow", "subuid", "subgid"} {
		if data, err := os.ReadFile("/etc/" + name); err == nil {
			saved["/etc/"+name] = data
		}
	}
	return func() {
		for path, data := range saved {
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Error(err)
			}
		}
	}
}
