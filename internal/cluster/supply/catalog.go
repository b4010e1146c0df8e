// Package supply finds the programs, images and manifests that a cluster is made of: at their makers,
// at a mirror, or in a bundle.
package supply

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/cluster/spec"
)

// The pinned releases of the add-ons.
const (
	// PolicyImage enforces NetworkPolicies.
	PolicyImage    = "docker.io/cloudnativelabs/kube-router:v2.11.1"
	LocalPathImage = "docker.io/rancher/local-path-provisioner:v0.0.37"
	// HelperImage makes and deletes the folders of local volumes.
	HelperImage   = "docker.io/library/busybox:1.37.0"
	HeadlampImage = "ghcr.io/headlamp-k8s/headlamp:" + headlampVersion

	headlampVersion = "v0.45.0"
	traefikVersion  = "3.7.1"
	metalLBVersion  = "v0.16.1"
	speakerImage    = "quay.io/metallb/speaker:" + metalLBVersion
	helmVersion     = "v3.19.0"
	// Headlamp is the name of the dashboard's manifest.
	Headlamp = "headlamp"
	// MetalLB is the name of the load balancer's.
	MetalLB = "metallb"
	// compressed ends the name of a program in a bundle.
	compressed = ".zst"
)

// TraefikImage is that of the cluster's release of Traefik.
func TraefikImage(s *spec.Spec) string {
	return "docker.io/library/traefik:v" + cmp.Or(s.Addons.TraefikVersion, traefikVersion)
}

// MetricsImage is that of the metrics-server that goes with the cluster's Kubernetes.
func MetricsImage(s *spec.Spec) string {
	return "registry.k8s.io/metrics-server/metrics-server:v" + CompanionsOf(s.Version).MetricsServer
}

// addonImages lists the images of every add-on, and whether the cluster has it.
func addonImages(s *spec.Spec) map[string]bool {
	addons, hasMetalLB := s.Addons, len(s.Addons.LoadBalancers) > 0
	return map[string]bool{
		TraefikImage(s): addons.Traefik, HeadlampImage: addons.Headlamp, MetricsImage(s): addons.MetricsServer,
		LocalPathImage: addons.LocalPath, HelperImage: addons.LocalPath, PolicyImage: s.Network.EnforcesPolicies,
		"quay.io/metallb/controller:" + metalLBVersion: hasMetalLB, speakerImage: hasMetalLB,
	}
}

// IsUnused reports whether an image of a bundle is only for an add-on that the cluster does not have.
func IsUnused(s *spec.Spec, image string) bool {
	isOn, isAddon := addonImages(s)[image]
	return isAddon && !isOn && image != HelperImage && !slices.Contains(s.Source.Images, image)
}

// wantedImages are those of the cluster's add-ons, and the operator's own.
func wantedImages(s *spec.Spec) (images []string) {
	for image, isOn := range addonImages(s) {
		if isOn {
			images = append(images, image)
		}
	}
	slices.Sort(images)
	return append(images, s.Source.Images...)
}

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
func NodePackages() []string { return []string{"iptables", "nftables", "zstd"} }

// RuntimePackages are the distribution's runtime, which a bundle of format 1 has in place of the pinned one.
func RuntimePackages() []string { return []string{"containerd", "runc", "containernetworking-plugins"} }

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
		programs = append(programs, Download{Name: "bin/helm-" + helmVersion + ".tar.gz", URL: url,
			ChecksumURL: url + ".sha256sum", IsForControlPlanes: true})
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
	add(len(s.Addons.LoadBalancers) > 0, MetalLB, "metallb/metallb", metalLBVersion, "config/manifests/metallb-native.yaml",
		"bf25feebb7582ca7df845efd52ffbc2960d6cbf4cfc972f47fded9f788b67f0b")
	return all
}

// Relocate returns an image's name in a registry that mirrors all others. With no registry it changes nothing.
func Relocate(image, registry string) string {
	if _, path, _ := strings.Cut(image, "/"); registry != "" {
		return registry + "/" + path
	}
	return image
}
