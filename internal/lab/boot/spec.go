// Package boot runs one lab host. A keeper process starts the host's first process in new namespaces,
// and again when the host reboots. Both are this program, started with HelperArgument.
package boot

import (
	"io/fs"

	"github.com/slipway-project/slipway/internal/lab/cgroup"
	"github.com/slipway-project/slipway/internal/lab/network"
)

// HelperArgument is the first argument of a keeper, and of a host's first process.
const HelperArgument = "lab-helper"

// The names in a host's folder.
const (
	specFile    = "boot.json"
	powerFile   = "power" // locked while the keeper lives
	consoleFile = "console.log"
	diskDir     = "disk"
)

// Spec is all that a host needs to boot. Its paths are absolute and free of links.
type Spec struct {
	// Dir is the host's own folder. Image is the root file system that its disk starts from.
	Dir, Image string
	Hostname   string
	Group      cgroup.Group
	Network    network.Network
	Port       network.Port
	Shares     []Share
	// Seed is written to a clean disk, before its first boot.
	Seed []File
}

// Share is a folder of the machine that a host sees read-only.
type Share struct {
	Source string `json:"source"`
	Target string `json:"target"`
}

// File is a file on a host's disk, or a link to Content if Mode says so. Its folder must exist.
type File struct {
	Path, Content string
	Mode          fs.FileMode
	Owner         int // the user's and the group's id
}
