package steward

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/cluster/backup"
	"github.com/slipway-project/slipway/internal/cluster/keyring"
)

// ownCertificates are those that a restore makes anew for each host.
var ownCertificates = regexp.MustCompile(
	`^pki/(apiserver(-kubelet-client|-etcd-client)?|front-proxy-client|etcd/(server|peer|healthcheck-client))\.(crt|key)$`)

// backUp writes an encrypted backup to path. Backups that may be taken at once need different purposes.
func backUp(ctx context.Context, path, purpose string, recipients []string) error {
	header, err := describeCluster()
	if err != nil {
		return err
	}
	// With a fixed name, what a killed run has left is cleared by the next.
	dir := "/var/cache/slipway/backup-" + purpose
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := copyKeys(kubernetesDir, dir, "pki"); err != nil {
		return err
	}
	member, err := openEtcd()
	if err != nil {
		return err
	}
	err = atomicfile.Stream(filepath.Join(dir, backup.Snapshot), 0o600, func(file io.Writer) error { return member.snapshot(ctx, file) })
	if err != nil {
		return err
	}
	before, _ := os.ReadFile(filepath.Join(dir, keyring.File)) // a cluster may have none
	after, _ := os.ReadFile(filepath.Join(kubernetesDir, keyring.File))
	if !bytes.Equal(before, after) {
		return errors.New("the Secrets' keys changed while the snapshot was taken; try again")
	}
	return backup.Write(path, header, dir, recipients)
}

func readIdentity() (map[string]string, error) {
	text, err := os.ReadFile(stateDir + "/identity")
	identity := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, fact, _ := strings.Cut(strings.TrimSpace(line), "=")
		identity[name] = fact
	}
	return identity, err
}

func describeCluster() (backup.Header, error) {
	identity, err := readIdentity()
	if err != nil {
		return backup.Header{}, err
	}
	for _, ofThisHost := range []string{"node", "role", "address"} {
		delete(identity, ofThisHost)
	}
	version, err := os.ReadFile(stateDir + "/version")
	return backup.Header{Made: time.Now().UTC().Truncate(time.Second), Version: strings.TrimSpace(string(version)), Identity: identity}, err
}

// copyKeys copies the authorities and the operator's own files below a folder. It follows links.
func copyKeys(from, to, folder string) error {
	entries, err := os.ReadDir(filepath.Join(from, folder))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(to, folder), 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		info, err := os.Stat(filepath.Join(from, name))
		switch {
		case errors.Is(err, os.ErrNotExist): // a link that leads nowhere
			continue
		case err != nil:
		case info.IsDir():
			err = copyKeys(from, to, name)
		case info.Mode().IsRegular() && !ownCertificates.MatchString(name):
			err = copyFile(filepath.Join(from, name), filepath.Join(to, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}
