package spec

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	// DefaultVersion is the release that a new file names.
	DefaultVersion = "1.34.3"
	// oldestMinor is the first whose kubeadm reads our configuration and needs no crictl.
	oldestMinor = 32
	// NewestMinor is the last that the blueprint has been run with.
	NewestMinor = 34
)

// Version is a release of Kubernetes 1. The zero Version means none.
type Version struct{ Minor, Patch int }

// ParseVersion reads 1.34.3 or v1.34.3, and ignores what follows. Other text gives the zero Version.
func ParseVersion(text string) (v Version) {
	if _, err := fmt.Sscanf(strings.TrimPrefix(text, "v"), "1.%d.%d", &v.Minor, &v.Patch); err != nil {
		return Version{}
	}
	return v
}

func (v Version) String() string { return fmt.Sprintf("1.%d.%d", v.Minor, v.Patch) }

// Compare orders versions from the oldest.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// FirstRestorable is the first patch of v's minor release whose etcd image has etcdutl.
func (v Version) FirstRestorable() Version {
	return Version{v.Minor, map[int]int{32: 10, 33: 6, 34: 2}[v.Minor]}
}
