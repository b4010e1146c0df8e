package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/slipway-project/slipway/internal/cluster/tarfile"
)

// sample holds a real etcd's snapshot. In place of each key it has a line of text.
const sample = "testdata/format1.tar.gz"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return data
}

func expectPrivate(t *testing.T, path string) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%s is not private: %v, %v", path, info, err)
	}
}

func unpackSample(t *testing.T) (header Header, dir string) {
	dir = t.TempDir()
	header, err := Unpack(sample, dir, nil)
	must(t, err)
	return header, dir
}

func TestFormat1Opens(t *testing.T) {
	header, dir := unpackSample(t)
	want := Header{Format: 1, Made: time.Date(2026, 12, 1, 8, 30, 0, 0, time.UTC), Version: "1.34.3", Identity: map[string]string{
		"format": "1", "name": "prod", "endpoint": "192.0.2.10:8443", "balancer": "keepalived", "network": "vxlan", "pods": "10.244.0.0/16",
		"services": "10.96.0.0/16",
	}}
	if !reflect.DeepEqual(header, want) {
		t.Errorf("the header is %+v", header)
	}
	for _, name := range Authorities() {
		if got := string(read(t, dir, name)); got != "stands for "+name+"\n" {
			t.Errorf("%s holds %q", name, got)
		}
		expectPrivate(t, filepath.Join(dir, name))
	}
	if !bytes.Contains(read(t, dir, Snapshot), []byte("greeting")) {
		t.Error("the snapshot lacks its key")
	}
}

func TestFormat2Opens(t *testing.T) {
	dir := t.TempDir()
	header, err := Unpack("testdata/format2.tar.gz", dir, nil)
	if must(t, err); header.Format != 2 || string(read(t, dir, header.OwnFiles[0])) != "a key" {
		t.Errorf("the header is %+v", header)
	}
}

func newKey(t *testing.T) *age.HybridIdentity {
	key, err := age.GenerateHybridIdentity()
	must(t, err)
	return key
}

func keysOf(keys ...age.Identity) func() ([]age.Identity, error) {
	return func() ([]age.Identity, error) { return keys, nil }
}

func TestRoundTrip(t *testing.T) {
	header, from := unpackSample(t)
	path, to := filepath.Join(t.TempDir(), "new.backup"), t.TempDir()
	must(t, save(filepath.Join(from, "pki/own/encryption.yml"), strings.NewReader("a key")))
	key, stranger := newKey(t), newKey(t)
	must(t, Write(path, header, from, []string{newKey(t).Recipient().String(), key.Recipient().String()}))
	if _, err := gzip.NewReader(bytes.NewReader(read(t, path))); err == nil {
		t.Error("the backup is not encrypted")
	}
	for _, wrong := range [][]age.Identity{nil, {stranger}} {
		if _, err := Unpack(path, to, keysOf(wrong...)); err == nil || !strings.Contains(err.Error(), "no key here opens") {
			t.Errorf("with %d wrong keys: %v", len(wrong), err)
		}
	}
	whole := read(t, path)
	must(t, os.WriteFile(path+".cut", whole[:len(whole)-1], 0o600))
	if _, err := Unpack(path+".cut", t.TempDir(), keysOf(key)); err == nil {
		t.Error("a backup that is cut short was opened")
	}
	header.Format, header.OwnFiles = 3, []string{"pki/own/encryption.yml"}
	expectPrivate(t, path)
	got, err := Unpack(path, to, keysOf(stranger, key))
	if err != nil || !reflect.DeepEqual(got, header) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for _, name := range append(members(), header.OwnFiles...) {
		if !bytes.Equal(read(t, from, name), read(t, to, name)) {
			t.Errorf("%s has changed", name)
		}
	}
}

func TestWhatCouldNotBeRestoredIsNotWritten(t *testing.T) {
	for name, size := range map[string]int64{Snapshot: 4096, "pki/ca.key": 0} {
		header, dir := unpackSample(t)
		out := t.TempDir()
		must(t, os.Truncate(filepath.Join(dir, name), size))
		if err := Write(filepath.Join(out, "new.backup"), header, dir, []string{newKey(t).Recipient().String()}); err == nil ||
			!strings.Contains(err.Error(), name) {
			t.Errorf("with %s cut short: %v", name, err)
		}
		if left, _ := os.ReadDir(out); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	}
}

// repacked is the sample with one member renamed or rewritten, as a sound archive.
func repacked(t *testing.T, member, name string, change func([]byte) []byte) []byte {
	unpacked, err := gzip.NewReader(bytes.NewReader(read(t, sample)))
	must(t, err)
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	from, to := tar.NewReader(unpacked), tar.NewWriter(packed)
	for header, err := from.Next(); err == nil; header, err = from.Next() {
		data, err := io.ReadAll(from)
		if must(t, err); header.Name == member {
			header.Name, data = name, change(data)
		}
		must(t, tarfile.AddBytes(to, header.Name, data, 0o600))
	}
	must(t, errors.Join(to.Close(), packed.Close()))
	return out.Bytes()
}

func TestDamagedFilesAreRefused(t *testing.T) {
	whole := read(t, sample)
	flipped := func(data []byte, at int) []byte {
		data = bytes.Clone(data)
		data[at] ^= 1
		return data
	}
	holding := func(member, text string) []byte {
		return repacked(t, member, member, func([]byte) []byte { return []byte(text) })
	}
	for want, data := range map[string][]byte{
		"invalid header":                  []byte("name: production\n"),
		"snapshot.db: unexpected EOF":     whole[:len(whole)-200],
		"unexpected EOF":                  whole[:len(whole)-3],
		"invalid checksum":                flipped(whole, len(whole)-6),
		"does not start with backup.json": repacked(t, headerFile, "other.json", bytes.Clone),
		"backup.json: invalid character":  holding(headerFile, "format: 1"),
		"is outside pki":                  holding(headerFile, `{"format": 2, "own_files": ["pki/../../escaped"]}`),
		"reads formats 1 to 3, not 4":     holding(headerFile, `{"format": 4, "version": [1, 40]}`),
		"lacks pki/ca.key":                repacked(t, "pki/ca.key", "../escaped", bytes.Clone),
		"pki/sa.key is missing or empty":  holding("pki/sa.key", ""),
		"does not match its own checksum": repacked(t, Snapshot, Snapshot, func(data []byte) []byte { return flipped(data, 5000) }),
	} {
		t.Run(want, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.WriteFile(filepath.Join(dir, "file"), data, 0o600))
			if _, err := Unpack(filepath.Join(dir, "file"), filepath.Join(dir, "out"), nil); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
			if _, err := os.Stat(filepath.Join(dir, "escaped")); err == nil {
				t.Error("a member was written outside the folder")
			}
		})
	}
}
