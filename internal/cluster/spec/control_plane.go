package spec

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/yaml"
)

// ControlPlane is what the API server, the controller manager and the scheduler see of their host.
type ControlPlane struct {
	// Files are on the controller. Each goes to /etc/kubernetes/files under its own name.
	Files  []string
	Mounts []Mount
}

// Mount is a path of each control plane, which its pods see at the same place.
type Mount struct {
	Path       string
	IsWritable bool
}

func (r *reader) readControlPlane(given *yaml.Node) {
	for _, item := range items(given.Get("files")) {
		file := r.existing(item)
		if info, err := os.Stat(file); err == nil && info.IsDir() {
			r.refuse(item.Pos, "%s is a folder", file).WithHint("list each file")
		}
		if slices.ContainsFunc(r.ControlPlane.Files, func(other string) bool { return filepath.Base(other) == filepath.Base(file) }) {
			r.refuse(item.Pos, "two files are called %s", filepath.Base(file)).WithHint("all go to /etc/kubernetes/files, so rename one")
		}
		r.ControlPlane.Files = append(r.ControlPlane.Files, file)
	}
	// A pod with two mounts at one path is refused by kubelet, and the control plane would not start.
	taken := strings.Fields(`/ /etc/kubernetes/pki /etc/kubernetes/files /etc/kubernetes/slipway /var/log/kubernetes/audit
		/etc/ssl/certs /etc/ca-certificates /etc/pki/ca-trust /etc/pki/tls/certs /usr/share/ca-certificates /usr/local/share/ca-certificates
		/etc/kubernetes/controller-manager.conf /etc/kubernetes/scheduler.conf /usr/libexec/kubernetes/kubelet-plugins/volume/exec`)
	for _, item := range items(given.Get("mounts")) {
		mount := Mount{path.Clean(text(item.Get("path"))), valueOf(item.Get("writable")) == true}
		if slices.Contains(taken, mount.Path) {
			r.refuse(item.Pos, "the control plane has a mount at %s already", mount.Path).WithHint("take this one out")
		}
		taken = append(taken, mount.Path)
		r.ControlPlane.Mounts = append(r.ControlPlane.Mounts, mount)
	}
}

// Reserved has quantities as Kubernetes spells them, or "".
type Reserved struct{ CPU, Memory string }

// MilliCPUs is the processors' share in thousandths.
func (r Reserved) MilliCPUs() int64 { return scaled(r.CPU, "m", 1000) }

// MiB is the memory.
func (r Reserved) MiB() int64 { return scaled(strings.TrimSuffix(r.Memory, "Gi"), "Mi", 1024) }

// scaled reads a number that has the unit, or else is of a unit that many times larger.
func scaled(quantity, unit string, factor int64) int64 {
	digits, hasUnit := strings.CutSuffix(quantity, unit)
	amount, _ := strconv.ParseInt(digits, 10, 64) // the schema has checked it
	if hasUnit {
		return amount
	}
	return amount * factor
}
