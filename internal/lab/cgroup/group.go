package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// removePatience allows for killed processes that are slow to go, as those with much memory are.
const removePatience = time.Minute

func (p Place) has(controller string) bool {
	return slices.Contains(strings.Split(p.Controllers, ","), controller)
}

// set writes to a file that the kernel provides. Unlike os.WriteFile, it never makes one.
func set(dir, name, content string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

func get(dir, name string) string {
	content, _ := os.ReadFile(filepath.Join(dir, name))
	return string(content)
}

// Create makes the group, with every controller that its parent can hand down. It may exist already.
func (g Group) Create() error {
	for _, p := range g {
		parent := filepath.Dir(p.Dir)
		if p.isWholeOfVersion2() {
			for _, controller := range strings.Fields(get(parent, "cgroup.controllers")) {
				_ = set(parent, "cgroup.subtree_control", "+"+controller) // a host boots without it
			}
		}
		err := os.Mkdir(p.Dir, 0o755)
		if errors.Is(err, fs.ErrExist) {
			err = nil
		}
		for _, name := range []string{"cpuset.cpus", "cpuset.mems"} { // version 1 starts these empty
			if err == nil && p.has("cpuset") && strings.TrimSpace(get(p.Dir, name)) == "" {
				err = set(p.Dir, name, get(parent, name))
			}
		}
		if err != nil {
			return fmt.Errorf("cannot make a control group: %w", err)
		}
	}
	return nil
}

// Weigh gives the group the CPU share of so many processes, where the kernel lets it.
func (g Group) Weigh(processes int) {
	for _, p := range g {
		if p.has("cpu") {
			_ = set(p.Dir, "cpu.shares", strconv.Itoa(1024*processes))
		} else if p.isWholeOfVersion2() {
			_ = set(p.Dir, "cpu.weight", strconv.Itoa(min(100*processes, 10000)))
		}
	}
}

// Add moves a process into the group.
func (g Group) Add(pid int) error {
	for _, p := range g {
		if err := set(p.Dir, "cgroup.procs", strconv.Itoa(pid)); err != nil {
			return fmt.Errorf("cannot join a control group: %w", err)
		}
	}
	return nil
}

// folders lists the group and all inside it, parents first.
func (p Place) folders() []string {
	var dirs []string
	_ = filepath.WalkDir(p.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil // groups come and go as we walk
	})
	return dirs
}

// Kill sends SIGKILL to every process in the group and below. It does not wait.
func (g Group) Kill() {
	for _, p := range g {
		for _, dir := range p.folders() {
			for _, field := range strings.Fields(get(dir, "cgroup.procs")) {
				if pid, err := strconv.Atoi(field); err == nil && pid > 0 { // 0 is one in another namespace
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
			}
			if p.has("freezer") {
				_ = set(dir, "freezer.state", "THAWED") // a paused container cannot die
			}
		}
	}
}

// Remove kills what is in the group, and removes it with all inside it. It need not exist.
func (g Group) Remove() error {
	for giveUp := time.Now().Add(removePatience); ; time.Sleep(10 * time.Millisecond) {
		g.Kill()
		var problem error
		for _, p := range g {
			for _, dir := range slices.Backward(p.folders()) {
				if err := syscall.Rmdir(dir); err != nil && problem == nil && !errors.Is(err, fs.ErrNotExist) {
					problem = fmt.Errorf("cannot remove the control group %s: %w", dir, err)
				}
			}
		}
		if !errors.Is(problem, syscall.EBUSY) || time.Now().After(giveUp) {
			return problem
		}
	}
}
