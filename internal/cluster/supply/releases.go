package supply

import "github.com/slipway-project/slipway/internal/cluster/spec"

// Companions are the releases that go with one minor release of Kubernetes.
type Companions struct{ Containerd, Runc, CNIPlugins, MetricsServer string }

// CompanionsOf follows the makers' own tables. A Kubernetes that is newer than this knows gets the newest.
func CompanionsOf(kubernetes spec.Version) Companions {
	all := Companions{Containerd: "2.3.4", Runc: "1.4.3", CNIPlugins: "1.9.1", MetricsServer: "0.9.0"}
	if kubernetes.Minor < 34 {
		all.MetricsServer = "0.8.1"
	}
	return all
}

// Runtime names a set of containerd, runc and the CNI plugins, and its folder in /opt/slipway.
func (c Companions) Runtime() string {
	return "runtime-" + c.Containerd + "-" + c.Runc + "-" + c.CNIPlugins
}

// RuntimeDownloads lists that set for hosts of one architecture.
func RuntimeDownloads(s *spec.Spec, architecture string) []Download {
	pinned := CompanionsOf(s.Version)
	release := func(repository, version string) string {
		return mirrored(s.Source, "github.com/"+repository+"/releases/download/v"+version+"/")
	}
	containerd := release("containerd/containerd", pinned.Containerd) + "containerd-static-" + pinned.Containerd + "-linux-" +
		architecture + ".tar.gz"
	plugins := release("containernetworking/plugins", pinned.CNIPlugins) + "cni-plugins-linux-" + architecture + "-v" +
		pinned.CNIPlugins + ".tgz"
	runc, dir := release("opencontainers/runc", pinned.Runc), pinned.Runtime()+"/"
	return []Download{
		{Name: dir + "containerd.tar.gz", URL: containerd, ChecksumURL: containerd + ".sha256sum"},
		{Name: dir + "cni-plugins.tar.gz", URL: plugins, ChecksumURL: plugins + ".sha256"},
		{Name: dir + "runc", URL: runc + "runc." + architecture, ChecksumURL: runc + "runc.sha256sum"},
	}
}
