//go:build lab

package kubespray

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
)

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// mirror serves release files and, as a registry, images of one layer. It holds them by URL path.
type mirror map[string][]byte

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func compress(data []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid, and a buffer takes every write
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

func (m mirror) addImage(reference string, layer []byte, entrypoint ...string) {
	type object = map[string]any
	name, tag, _ := strings.Cut(reference, ":")
	blob := func(kind string, data []byte) object {
		m["/v2/"+name+"/blobs/"+digest(data)] = data
		return object{"mediaType": "application/vnd.oci.image." + kind, "digest": digest(data), "size": len(data)}
	}
	config, _ := json.Marshal(object{
		"os": "linux", "architecture": "amd64", "rootfs": object{"type": "layers", "diff_ids": []string{digest(layer)}},
		"config": object{"Entrypoint": entrypoint, "Env": []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"}},
	})
	manifest, _ := json.Marshal(object{
		"schemaVersion": 2, "mediaType": manifestType,
		"config": blob("config.v1+json", config), "layers": []object{blob("layer.v1.tar+gzip", compress(layer))},
	})
	m["/v2/"+name+"/manifests/"+tag], m["/v2/"+name+"/manifests/"+digest(manifest)] = manifest, manifest
}

func (m mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, found := m[r.URL.Path]
	if !found {
		http.NotFound(w, r)
		return
	}
	if strings.Contains(r.URL.Path, "/manifests/") {
		w.Header().Set("Content-Type", manifestType)
		w.Header().Set("Docker-Content-Digest", digest(data))
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

// serve returns the address and port at which the mirror answers until the benchmark ends.
func (m mirror) serve(b *testing.B, address netip.Addr) string {
	listener, err := net.Listen("tcp", netip.AddrPortFrom(address, 0).String())
	if err != nil {
		b.Fatal(err)
	}
	server := &http.Server{Handler: m}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	b.Cleanup(func() { server.Close() })
	return listener.Addr().String()
}
