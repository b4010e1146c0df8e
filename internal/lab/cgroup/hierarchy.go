// Package cgroup makes and removes a control group in every hierarchy, of version 1 or 2.
package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Root is where hierarchies are mounted, on the machine and in a host.
const Root = "/sys/fs/cgroup"

// Place is a group's folder in one hierarchy.
type Place struct {
	// Mount is where the hierarchy is mounted.
	Mount string `json:"mount"`
	// Controllers are those of a version 1 hierarchy, such as "cpu,cpuacct". Version 2 has none here.
	Controllers string `json:"controllers,omitempty"`
	Dir         string `json:"dir"`
}

// Group is one control group.
type Group []Place

// Plan chooses where a new group goes, without making it.
func Plan(name string) (Group, error) {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	group := plan(string(own), string(mounts))
	if len(group) == 0 {
		return nil, errors.New("no control groups are mounted at " + Root)
	}
	return group.Child(name), nil
}

// plan picks the parents. In version 1 that is the caller's own group, so that its limits go on
// applying. In version 2 a group with processes cannot hand down controllers, so it is the root.
func plan(own, mountinfo string) Group {
	var group Group
	for line := range strings.Lines(own) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 {
			continue
		}
		place := Place{Controllers: fields[1]}
		var shown string
		if place.Mount, shown = findMount(mountinfo, place.Controllers); place.Mount == "" {
			continue
		}
		place.Dir = place.Mount
		if below, err := filepath.Rel(shown, fields[2]); err == nil && filepath.IsLocal(below) && !place.isWholeOfVersion2() {
			place.Dir = filepath.Join(place.Mount, below)
		}
		group = append(group, place)
	}
	return group
}

func (p Place) isWholeOfVersion2() bool { return p.Controllers == "" && p.Mount == Root }

// findMount returns where a hierarchy is mounted, and which of its groups is shown there.
func findMount(mountinfo, controllers string) (mount, shown string) {
	first, _, _ := strings.Cut(controllers, ",")
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		where, what := strings.Fields(before), strings.Fields(after)
		if len(where) < 5 || len(what) < 3 || where[4] != Root && filepath.Dir(where[4]) != Root {
			continue
		}
		if what[0] == "cgroup2" && first == "" || what[0] == "cgroup" && slices.Contains(strings.Split(what[2], ","), first) {
			mount, shown = where[4], where[3]
		}
	}
	return mount, shown
}

// Child names a group inside g.
func (g Group) Child(name string) Group {
	child := slices.Clone(g)
	for i := range child {
		child[i].Dir = filepath.Join(child[i].Dir, name)
	}
	return child
}

// HasParents is false once a parent is gone, as a login session's is after the machine restarts.
func (g Group) HasParents() bool {
	return len(g) > 0 && !slices.ContainsFunc(g, func(p Place) bool {
		_, err := os.Stat(filepath.Dir(p.Dir))
		return err != nil
	})
}
