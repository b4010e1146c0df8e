package standin

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
)

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// Mirror serves release files and, as a registry, images of one layer. It holds them by URL path.
type Mirror map[string][]byte

// Digest is a checksum as registries and playbooks spell it.
func Digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// Compress is gzip at its fastest.
func Compress(data []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid, and a buffer takes every write
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

// AddImage adds an image whose layer is compressed, as a real one's is.
func (m Mirror) AddImage(reference string, layer []byte, entrypoint ...string) {
	m.addImage(reference, layer, "layer.v1.tar+gzip", Compress(layer), entrypoint)
}

// AddPlainImage adds one whose layer is not.
func (m Mirror) AddPlainImage(reference string, layer []byte, entrypoint ...string) {
	m.addImage(reference, layer, "layer.v1.tar", layer, entrypoint)
}

// AddRelease adds a file, and its checksum under the same path with a suffix.
func (m Mirror) AddRelease(path, suffix string, data []byte) {
	m[path], m[path+suffix] = data, fmt.Appendf(nil, "%x", sha256.Sum256(data))
}

func (m Mirror) addImage(reference string, layer []byte, layerType string, stored []byte, entrypoint []string) {
	type object = map[string]any
	name, tag, _ := strings.Cut(reference, ":")
	blob := func(kind string, data []byte) object {
		m["/v2/"+name+"/blobs/"+Digest(data)] = data
		return object{"mediaType": "application/vnd.oci.image." + kind, "digest": Digest(data), "size": len(data)}
	}
	config, _ := json.Marshal(object{
		"os": "linux", "architecture": runtime.GOARCH, "rootfs": object{"type": "layers", "diff_ids": []string{Digest(layer)}},
		"config": object{"Entrypoint": entrypoint, "Env": []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"}},
	})
	manifest, _ := json.Marshal(object{
		"schemaVersion": 2, "mediaType": manifestType,
		"config": blob("config.v1+json", config), "layers": []object{blob(layerType, stored)},
	})
	m["/v2/"+name+"/manifests/"+tag], m["/v2/"+name+"/manifests/"+Digest(manifest)] = manifest, manifest
}

func (m Mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, found := m[r.URL.Path]
	if !found {
		http.NotFound(w, r)
		return
	}
	if strings.Contains(r.URL.Path, "/manifests/") {
		w.Header().Set("Content-Type", manifestType)
		w.Header().Set("Docker-Content-Digest", Digest(data))
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

// Serve returns the address and port at which a mirror answers until the test ends.
func Serve(t testing.TB, mirror http.Handler, address netip.Addr) string {
	listener, err := net.Listen("tcp", netip.AddrPortFrom(address, 0).String())
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: mirror}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	t.Cleanup(func() { server.Close() })
	return listener.Addr().String()
}
