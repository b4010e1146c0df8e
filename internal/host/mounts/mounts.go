package mounts

import (
	"context"
	"slices"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// DefaultTable is the table that the system reads.
const DefaultTable = "/etc/fstab"

// Mounter mounts and unmounts. A refusal is a *tool.Error.
type Mounter struct {
	Env process.Environment
	// Table is the file that describes the mounts. Without one, an Entry's own fields do.
	Table string
}

// At returns the uppermost mount at path. A link to a mount point is not one.
func (m Mounter) At(path string) (facts.Mount, bool) {
	if path = m.Env.Resolve(path); !files.IsLink(path) {
		path = files.RealPath(path)
		for _, mount := range slices.Backward(facts.Host{}.Mounts()) {
			if mount.Path == path {
				return mount, true
			}
		}
	}
	return facts.Mount{}, false
}

// Shows reports whether what is mounted at e's path is e's source, as a device or by a bind.
func (m Mounter) Shows(e Entry) bool {
	mount, mounted := m.At(e.Path)
	if !mounted || mount.Device == e.Source {
		return mounted
	}
	source, _ := files.Stat(m.Env.Resolve(e.Source))
	target, _ := files.Stat(mount.Path)
	return source != nil && target != nil && source.SameFile(target)
}

// IsBoundary reports whether path is on another file system than its parent.
func (m Mounter) IsBoundary(path string) bool {
	own, _ := files.Lstat(m.Env.Resolve(path))
	parent, _ := files.Lstat(m.Env.Resolve(path) + "/..")
	return own != nil && parent != nil && !own.IsLink() && (own.Dev != parent.Dev || own.SameFile(parent))
}

// Mount mounts e.
func (m Mounter) Mount(ctx context.Context, e Entry) error { return m.run(ctx, "mount", m.describe(e)) }

// Remount applies e's options, or the table's, and then extra, to a mounted file system.
func (m Mounter) Remount(ctx context.Context, e Entry, extra string) error {
	options := "remount"
	if extra != "" {
		options += "," + extra
	}
	return m.run(ctx, "mount", append([]string{"-o", options}, m.describe(e)...))
}

// Unmount unmounts the uppermost mount at path.
func (m Mounter) Unmount(ctx context.Context, path string) error {
	return m.run(ctx, "umount", []string{path})
}

func (m Mounter) describe(e Entry) []string {
	switch {
	case m.Table == DefaultTable:
		return []string{e.Path}
	case m.Table != "":
		return []string{"-T", m.Table, e.Path}
	case e.Options == "defaults":
		return []string{"-t", e.Type, e.Source, e.Path}
	}
	return []string{"-t", e.Type, "-o", e.Options, e.Source, e.Path}
}

func (m Mounter) run(ctx context.Context, program string, args []string) error {
	_, err := tool.Change(ctx, m.Env, program, args...)
	return err
}
