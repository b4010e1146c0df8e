// Package supply finds the programs, images and manifests that a cluster is made of: at their makers,
// at a mirror, or in a bundle.
package supply

import (
	"fmt"
	"path"
	"strings"

	"github.com/slipway-project/slipway/internal/cluster/spec"
)

// The pinned releases of the add-ons.
const (
	TraefikImage  = "docker.io/library/traefik:v3.7.1"
	HeadlampImage = "ghcr.io/headlamp-k8s/headlamp:" + headlampVersion

	headlampVersion = "v0.45.0"
	helmVersion     = "v3.19.0"
	// Headlamp is the name of the dashboard's manifest.
	Headlamp = "headlamp"
	// compressed ends the name of a program in a bundle.
	compressed = ".zst"
)

// Download is a file on the web.
type Download struct {
	// Name is the file's path in a bundle.
	Name string
	URL  string
	// SHA256 is pinned, or else is found at ChecksumURL.
	SHA256, ChecksumURL string
	// IsForControlPlanes is set if no other host needs it.
	IsForControlPlanes bool
}

// FileName is the file's name on a host.
func (d Download) FileName() string { return strings.TrimSuffix(path.Base(d.Name), compressed) }

// NodePackages are the Debian packages that every node needs.
func NodePackages() []string {
	return []string{"containerd", "runc", "containernetworking-plugins", "iptables", "nftables", "zstd"}
}

// BalancerPackages are those that a control plane needs to hold the API's address.
func BalancerPackages() []string { return []string{"haproxy", "keepalived"} }

func mirrored(source spec.Source, hostAndPath string) string {
	if source.Mirror != "" {
		return source.Mirror + "/" + hostAndPath
	}
	return "https://" + hostAndPath
}

// Programs lists what hosts of one architecture need.
func Programs(s *spec.Spec, architecture string) (programs []Download) {
	for _, name := range []string{"kubeadm", "kubelet", "kubectl"} {
		url := mirrored(s.Source, fmt.Sprintf("dl.k8s.io/release/v%s/bin/linux/%s/%s", s.Version, architecture, name))
		programs = append(programs, Download{Name: "bin/" + name + compressed, URL: url, ChecksumURL: url + ".sha256"})
	}
	if len(s.Addons.Charts) > 0 {
		url := mirrored(s.Source, fmt.Sprintf("get.helm.sh/helm-%s-linux-%s.tar.gz", helmVersion, architecture))
		programs = append(programs, Download{Name: "bin/helm-" + helmVersion + ".tar.gz", URL: url, ChecksumURL: url + ".sha256sum", IsForControlPlanes: true})
	}
	return programs
}

// manifests lists the third parties' manifests that a cluster uses, by what they install.
func manifests(s *spec.Spec) map[string]Download {
	all := map[string]Download{}
	add := func(wanted bool, name, repository, version, path, sha256 string) {
		if wanted {
			url := mirrored(s.Source, strings.Join([]string{"raw.githubusercontent.com", repository, version, path}, "/"))
			all[name] = Download{Name: "manifests/" + name + "-" + version + ".yml", URL: url, SHA256: sha256}
		}
	}
	isPinned := s.Network.Manifest == ""
	add(isPinned && s.Network.Plugin == spec.Calico, spec.Calico, "projectcalico/calico", "v3.31.7", "manifests/calico.yaml",
		"d6d8a489a4ed8e5b8efd8b339047b496ca657b55ee2e3618e791507b0a853e8d")
	add(isPinned && s.Network.Plugin == spec.Flannel, spec.Flannel, "flannel-io/flannel", "v0.28.9", "Documentation/kube-flannel.yml",
		"e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0")
	add(s.Addons.Headlamp, Headlamp, "kubernetes-sigs/headlamp", headlampVersion, "kubernetes-headlamp.yaml",
		"9a893b6ce1f14660f76c5d79848e64979944125406e762f76278143cd2b863a2")
	return all
}

// Relocate returns an image's name in a registry that mirrors all others. With no registry it changes nothing.
func Relocate(image, registry string) string {
	if _, path, _ := strings.Cut(image, "/"); registry != "" {
		return registry + "/" + path
	}
	return image
}
