package supply_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/cluster/tarfile"
)

// sample has a line of text in place of each program and image.
const sample = "testdata/format1.tar"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func written(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, data, 0o644))
	return path
}

func newCache(t *testing.T) supply.Cache {
	return supply.Cache{Dir: t.TempDir(), Progress: func(string) {}}
}

func cluster(t *testing.T, version, more string) *spec.Spec {
	t.Helper()
	s, err := spec.Parse([]byte("name: a\nhosts: [{name: a, role: both}]\nversion: "+version+"\n"+more), "cluster.yml")
	must(t, err)
	return s
}

func TestFormat1Opens(t *testing.T) {
	supplies, err := newCache(t).Gather(t.Context(), cluster(t, "1.34.3", "source: {bundle: "+sample+", images: ['nginx:1.29']}"))
	must(t, err)
	b := supplies.Bundle
	expect(t, supplies.IsOld(), true)
	expect(t, []string{b.Version, b.Architecture, b.Path("bin/helm")}, []string{"1.34.3", "amd64", ""})
	expect(t, b.Images, []supply.Image{
		{Name: "registry.k8s.io/etcd:3.6.5-0", File: "images/registry.k8s.io_etcd_3.6.5-0.tar", Use: supply.ForControlPlanes},
		{Name: "registry.k8s.io/pause:3.10.1", File: "images/registry.k8s.io_pause_3.10.1.tar", Use: supply.ForAll},
		{Name: "docker.io/library/nginx:1.29", File: "images/docker.io_library_nginx_1.29.tar", Use: supply.ForWorkloads},
	})
	expect(t, string(read(t, b.Path("bin/kubelet.zst"))), "stands for bin/kubelet.zst\n")
	expect(t, string(read(t, filepath.Join(supplies.Packages, "Packages"))), "stands for packages/Packages\n")
}

func TestABundleMustHoldAllThatTheFileNeeds(t *testing.T) {
	_, err := newCache(t).Gather(t.Context(), cluster(t, "1.34.4",
		"source: {bundle: "+sample+", images: ['redis:8']}\nnetwork: {plugin: flannel}\naddons: {traefik: true, charts: [{name: a, chart: .}]}"))
	for _, want := range []string{"Kubernetes 1.34.4; it holds 1.34.3", "bin/helm", "manifests/flannel", "docker.io/library/traefik",
		"docker.io/library/redis:8"} {
		expectError(t, err, "lacks "+want)
	}
}

func TestDamagedBundlesAreRefused(t *testing.T) {
	whole := read(t, sample)
	indexed := func(index string) []byte {
		var out bytes.Buffer
		archive := tar.NewWriter(&out)
		must(t, errors.Join(tarfile.AddBytes(archive, "bundle.json", []byte(index), 0o644), archive.Close()))
		return out.Bytes()
	}
	for want, data := range map[string][]byte{
		"not a bundle":                     []byte("name: production\n"),
		"cut short":                        whole[:len(whole)-2048],
		"bin/kubectl.zst: its checksum is": bytes.Replace(whole, []byte("stands for bin/kubectl"), []byte("stands f0r bin/kubectl"), 1),
		"bundle.json: invalid character":   indexed("format: 1"),
		"reads formats 1 to 2, not 3":      indexed(`{"format": 3, "files": []}`),
		`names the file "../escaped"`:      indexed(`{"format": 1, "files": {"../escaped": ""}}`),
		"has no file for a:1":              indexed(`{"format": 1, "images": [{"name": "a:1", "file": "/etc/passwd"}]}`),
	} {
		cache := newCache(t)
		_, err := cache.OpenBundle(written(t, "site.tar", data))
		expectError(t, err, want)

		// Nothing of a damaged copy is taken for part of a sound one.
		b, err := cache.OpenBundle(sample)
		must(t, err)
		for name := range b.Files {
			expect(t, string(read(t, b.Path(name))), "stands for "+name+"\n")
		}
	}
}
