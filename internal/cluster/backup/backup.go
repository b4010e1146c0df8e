// Package backup is the file that holds a snapshot of etcd and the keys of a cluster's authorities.
package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/klauspost/compress/gzip"

	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/cluster/tarfile"
	"github.com/slipway-project/slipway/internal/diag"
)

const (
	// Format 2 adds OwnFiles to format 1, and format 3 is encrypted with age.
	format     = 3
	ageStart   = "age-encryption.org/"
	headerFile = "backup.json"
	ownFolder  = "pki"
	// Snapshot is the member that holds etcd's data.
	Snapshot = "snapshot.db"
	// maxMember is four times the size at which etcd warns of its database.
	maxMember = 32 << 30
	maxHeader = 1 << 20
)

var errNoKey = errors.New("there is no key")

// Header is the first member of a backup, which is a gzipped tar file inside an age file.
type Header struct {
	Format  int       `json:"format"`
	Made    time.Time `json:"made"`
	Version string    `json:"version"`
	// Identity is what the cluster was built with.
	Identity map[string]string `json:"identity"`
	// OwnFiles are what the operator keeps beside the authorities, such as an encryption key. They follow the snapshot.
	OwnFiles []string `json:"own_files,omitempty"`
}

// Authorities are the files under /etc/kubernetes that every control plane shares. The certificate that
// marks a host as a cluster's comes last.
func Authorities() []string {
	return []string{
		"pki/sa.key", "pki/sa.pub", "pki/front-proxy-ca.key", "pki/front-proxy-ca.crt",
		"pki/etcd/ca.key", "pki/etcd/ca.crt", "pki/ca.key", "pki/ca.crt",
	}
}

func members() []string { return append(Authorities(), Snapshot) }

func ownFiles(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ownFolder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !slices.Contains(members(), name) {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// Write packs the snapshot, the authorities and the own files that are in dir. Any of the recipients' keys opens the result.
func Write(path string, header Header, dir string, recipients []string) error {
	list := strings.NewReader(strings.Join(recipients, "\n"))
	readers, err := age.ParseRecipients(list) //nolint:staticcheck // operators may list the X25519 keys that they have
	if err != nil {
		return err
	}
	if err := checkContents(dir); err != nil {
		return diag.Errorf(diag.Pos{}, "cannot make the backup: %w", err).WithHint("run the command again")
	}
	own, err := ownFiles(dir)
	if err != nil {
		return err
	}
	header.Format, header.OwnFiles = format, own
	text, err := json.MarshalIndent(header, "", "  ")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, headerFile), text, 0o600)
	}
	if err != nil {
		return err
	}
	return atomicfile.Stream(path, 0o600, func(file io.Writer) error {
		sealed, err := age.Encrypt(file, readers...)
		if err != nil {
			return err
		}
		packed := gzip.NewWriter(sealed)
		archive := tar.NewWriter(packed)
		for _, name := range slices.Concat([]string{headerFile}, members(), own) {
			if err := tarfile.Add(archive, name, filepath.Join(dir, name), 0o600); err != nil {
				return err
			}
		}
		return errors.Join(archive.Close(), packed.Close(), sealed.Close())
	})
}

// Unpack puts a backup's members in dir, and fails unless they are all there and whole.
// It asks for keys only if the backup is encrypted.
func Unpack(path, dir string, keys func() ([]age.Identity, error)) (Header, error) {
	header, err := unpack(path, dir, keys)
	if _, isMismatch := errors.AsType[*age.NoIdentityMatchError](err); isMismatch || errors.Is(err, errNoKey) {
		return header, diag.Errorf(diag.Pos{}, "no key here opens the backup %s", path).
			WithHint("name the key's file with --key; 'up' wrote it to slipway/backup-keys in ~/.config, on the machine where it ran")
	} else if err != nil {
		return header, diag.Errorf(diag.Pos{}, "cannot read the backup %s: %w", path, err).
			WithHint("it must be a whole file from 'slipway cluster backup'")
	}
	return header, nil
}

// decrypted returns the contents of an age file, and any other file as it is.
func decrypted(file io.Reader, keys func() ([]age.Identity, error)) (io.Reader, error) {
	buffered := bufio.NewReader(file)
	if start, _ := buffered.Peek(len(ageStart)); string(start) != ageStart {
		return buffered, nil
	}
	identities, err := keys()
	if err != nil {
		return nil, err
	} else if len(identities) == 0 {
		return nil, errNoKey
	}
	return age.Decrypt(buffered, identities...)
}

func unpack(path, dir string, keys func() ([]age.Identity, error)) (header Header, err error) {
	file, err := os.Open(path)
	if err != nil {
		return header, errors.Unwrap(err)
	}
	defer file.Close()
	packed, err := decrypted(file, keys)
	if err != nil {
		return header, err
	}
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return header, err
	}
	archive := tar.NewReader(unpacked)
	if first, err := archive.Next(); err != nil || first.Name != headerFile || first.Size > maxHeader {
		return header, errors.New("it does not start with " + headerFile)
	} else if err := json.NewDecoder(archive).Decode(&header); err != nil && header.Format <= format { // a later format may have other types
		return header, fmt.Errorf("%s: %w", headerFile, err)
	} else if header.Format < 1 || header.Format > format {
		return header, fmt.Errorf("this Slipway reads formats 1 to %d, not %d", format, header.Format)
	}
	for _, name := range slices.Concat(members(), header.OwnFiles) {
		if name != Snapshot && (!fs.ValidPath(name) || !strings.HasPrefix(name, ownFolder+"/")) {
			return header, fmt.Errorf("%q is outside %s", name, ownFolder)
		}
		if member, err := archive.Next(); err != nil || member.Name != name || member.Size > maxMember {
			return header, fmt.Errorf("it lacks %s", name)
		}
		if err := save(filepath.Join(dir, name), archive); err != nil {
			return header, fmt.Errorf("%s: %w", name, err)
		}
	}
	if rest, err := io.Copy(io.Discard, io.LimitReader(unpacked, maxHeader)); err != nil { // gzip's checksum is at the very end
		return header, err
	} else if rest == maxHeader {
		return header, errors.New("it holds more than a backup does")
	}
	return header, checkContents(dir)
}

// checkContents finds now what a restore would only find once it has stopped the cluster.
func checkContents(dir string) error {
	for _, name := range members() {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() == 0 {
			return fmt.Errorf("%s is missing or empty", name)
		}
	}
	snapshot, err := os.Open(filepath.Join(dir, Snapshot))
	if err != nil {
		return err
	}
	defer snapshot.Close()
	info, err := snapshot.Stat()
	if err != nil {
		return err
	}
	// etcd ends a snapshot with the checksum of all that comes before.
	hash := sha256.New()
	if _, err := io.CopyN(hash, snapshot, max(0, info.Size()-sha256.Size)); err != nil {
		return err
	}
	end, err := io.ReadAll(snapshot)
	if err == nil && !bytes.Equal(end, hash.Sum(nil)) {
		return errors.New(Snapshot + " does not match its own checksum")
	}
	return err
}

func save(path string, contents io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Stream(path, 0o600, func(file io.Writer) error {
		_, err := io.Copy(file, contents)
		return err
	})
}
