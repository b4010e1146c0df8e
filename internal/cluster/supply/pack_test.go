package supply_test

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/cluster/supply"
)

const releases = "/dl.k8s.io/release/v1.34.3/bin/linux/" + runtime.GOARCH + "/"

const policyImage = "cloudnativelabs/kube-router:v2.11.1"

// mirroredOrder serves a release on loopback. Each image's one layer is the image's path.
func mirroredOrder(t *testing.T, more string) (standin.Mirror, supply.Order) {
	if runtime.GOOS != "linux" {
		t.Skip("making a bundle needs Linux")
	}
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	m := standin.Mirror{"/v2/": nil}
	m.AddRelease(releases+"kubeadm", ".sha256", []byte("#!/bin/sh\necho registry.k8s.io/etcd:3 registry.k8s.io/pause:3\n"))
	m.AddRelease(releases+"kubelet", ".sha256", []byte("kubelet"))
	m.AddRelease(releases+"kubectl", ".sha256", []byte("kubectl"))
	for _, image := range []string{"etcd:3", "pause:3", "team/a/b:1", "team/a_b:1", policyImage} {
		m.AddImage(image, []byte(image))
	}
	m.AddRuntime(cluster(t, "1.34.3", ""), func(name string) []byte { return []byte(name) })
	address := standin.Serve(t, m, netip.MustParseAddr("127.0.0.1"))
	source := "source: {mirror: 'http://" + address + "', registry: '" + address +
		"', images: ['example.com/team/a/b:1', 'example.com/team/a_b:1']}\n"
	return m, supply.Order{Spec: cluster(t, "1.34.3", source+more), Architecture: runtime.GOARCH}
}

func expanded(t *testing.T, data []byte) string {
	t.Helper()
	decoder, err := zstd.NewReader(nil)
	must(t, err)
	defer decoder.Close()
	data, err = decoder.DecodeAll(data, nil)
	must(t, err)
	return string(data)
}

// imageIn follows an OCI layout's digests to the image's name and first layer.
func imageIn(t *testing.T, path string) (name, layer string) {
	files, archive := map[string][]byte{}, tar.NewReader(bytes.NewReader(read(t, path)))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		files[header.Name], err = io.ReadAll(archive)
		must(t, err)
	}
	blob := func(d v1.Descriptor) []byte {
		data := files["blobs/sha256/"+d.Digest.Hex]
		expect(t, []any{standin.Digest(data), int64(len(data))}, []any{d.Digest.String(), d.Size})
		return data
	}
	var index v1.IndexManifest
	var manifest v1.Manifest
	must(t, json.Unmarshal(files["index.json"], &index))
	must(t, json.Unmarshal(blob(index.Manifests[0]), &manifest))
	return index.Manifests[0].Annotations["io.containerd.image.name"], expanded(t, blob(manifest.Layers[0]))
}

func TestPackRoundTrip(t *testing.T) {
	_, order := mirroredOrder(t, "")
	order.Packages = filepath.Dir(written(t, "Packages", []byte("Package: runc\n")))
	path := filepath.Join(t.TempDir(), "site.tar")
	must(t, newCache(t).Pack(t.Context(), order, path))
	first := read(t, path)
	must(t, newCache(t).Pack(t.Context(), order, path))
	expect(t, bytes.Equal(read(t, path), first), true)

	order.Spec.Source.Bundle = path
	supplies, err := newCache(t).Gather(t.Context(), order.Spec)
	must(t, err)
	expect(t, expanded(t, read(t, supplies.Bundle.Path("bin/kubelet.zst"))), "kubelet")
	expect(t, string(read(t, filepath.Join(supplies.Packages, "Packages"))), "Package: runc\n")
	expect(t, string(read(t, supplies.Bundle.Path(supply.CompanionsOf(order.Spec.Version).Runtime()+"/runc"))), "runc")
	var images []string
	for _, image := range supplies.Bundle.Images {
		name, layer := imageIn(t, supplies.Bundle.Path(image.File))
		expect(t, name, image.Name)
		images = append(images, strings.Join([]string{name, layer, image.Use}, " "))
	}
	expect(t, images, []string{
		"registry.k8s.io/etcd:3 etcd:3 control-plane", "registry.k8s.io/pause:3 pause:3 all", supply.PolicyImage + " " + policyImage + " all",
		"example.com/team/a/b:1 team/a/b:1 workloads", "example.com/team/a_b:1 team/a_b:1 workloads",
	})
}

func TestAFailedPackLeavesNothing(t *testing.T) {
	for want, spoil := range map[string]func(standin.Mirror, *supply.Order){
		"kubelet: its checksum is":         func(m standin.Mirror, _ *supply.Order) { m[releases+"kubelet"] = []byte("another") },
		"holds no SHA-256 checksum":        func(m standin.Mirror, _ *supply.Order) { m[releases+"kubectl.sha256"] = []byte("<html>") },
		"kubeadm: the server answered 404": func(m standin.Mirror, _ *supply.Order) { delete(m, releases+"kubeadm") },
		"cannot pull":                      func(m standin.Mirror, _ *supply.Order) { delete(m, "/v2/pause/manifests/3") },
		"is not an image with a tag":       func(_ standin.Mirror, o *supply.Order) { o.Spec.Source.Images = []string{"a b"} },
		"no file called Packages":          func(_ standin.Mirror, o *supply.Order) { o.Packages = "testdata" },
	} {
		t.Run(want, func(t *testing.T) {
			m, order := mirroredOrder(t, "")
			spoil(m, &order)
			dir := t.TempDir()
			expectError(t, newCache(t).Pack(t.Context(), order, filepath.Join(dir, "site.tar")), want)
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("it left %v", left)
			}
		})
	}
}

func TestPackReplacesOnlyABundle(t *testing.T) {
	_, order := mirroredOrder(t, "")
	path := written(t, "cluster.yml", []byte("name: a\n"))
	expectError(t, newCache(t).Pack(t.Context(), order, path), "is not a bundle")
	expect(t, string(read(t, path)), "name: a\n")
}

func TestAMirrorCannotChangeAPinnedManifest(t *testing.T) {
	m, order := mirroredOrder(t, "addons: {headlamp: true}")
	m.AddRelease("/raw.githubusercontent.com/kubernetes-sigs/headlamp/v0.45.0/kubernetes-headlamp.yaml", ".sha256", []byte("kind: Pod"))
	order.Spec.Source.Mirror = strings.Replace(order.Spec.Source.Mirror, "//", "//me:sesame@", 1)
	_, err := newCache(t).Gather(t.Context(), order.Spec)
	if expectError(t, err, "its checksum is"); err != nil && strings.Contains(err.Error(), "sesame") {
		t.Errorf("the password is in: %v", err)
	}
}
