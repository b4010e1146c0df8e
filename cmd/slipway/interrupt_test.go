package main

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestInterruptLeavesNothingRunning(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pids")
	playbook := "- hosts: localhost\n  gather_facts: false\n  tasks:\n" +
		"  - shell: sleep 600 & echo $PPID $$ $! >pids; wait\n  - copy: {dest: later, content: x}\n"
	if err := errors.Join(syscall.Mkfifo(pipe, 0o600), os.WriteFile(filepath.Join(dir, "site.yml"), []byte(playbook), 0o644)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("slipway", "play", filepath.Join(dir, "site.yml"))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	started, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer started.Close()
	pids, err := bufio.NewReader(started).ReadString('\n')
	if err := errors.Join(err, cmd.Process.Signal(os.Interrupt)); err != nil {
		t.Fatal(err)
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 99 {
		t.Errorf("want exit code 99, got %s", cmd.ProcessState)
	}
	for field := range strings.FieldsSeq(pids) {
		pid, _ := strconv.Atoi(field)
		for deadline := time.Now().Add(30 * time.Second); isRunning(pid); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("process %d of %q is still running", pid, pids)
			}
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "later")); err == nil {
		t.Error("a later task ran")
	}
}

func TestHangUpSparesARunUnderNohup(t *testing.T) {
	dir := t.TempDir()
	playbook := "- hosts: localhost\n  gather_facts: false\n  tasks:\n" +
		"  - shell: kill -HUP $PPID $(cat controller); sleep 0.2\n  - copy: {dest: later, content: x}\n"
	if err := os.WriteFile(filepath.Join(dir, "site.yml"), []byte(playbook), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-c", "echo $$ >controller; exec nohup slipway play site.yml")
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if _, err := os.Stat(filepath.Join(dir, "later")); err != nil {
		t.Error(err)
	}
}

// isRunning counts a process that only waits to be reaped as ended.
func isRunning(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}
