package steward

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/cluster/keyring"
	"github.com/slipway-project/slipway/internal/value"
)

const secretsFolder = "/registry/secrets"

// reencrypt has every Secret written with the ring's first key. It succeeds only once etcd itself shows no other.
func reencrypt(ctx context.Context) error {
	text, err := os.ReadFile(filepath.Join(kubernetesDir, keyring.File))
	if err != nil {
		return err
	}
	ring, err := keyring.Parse(text)
	if err != nil {
		return fmt.Errorf("%s: %w", keyring.File, err)
	}
	member, err := openEtcd()
	if err != nil {
		return err
	}
	stale, _, err := member.staleSecrets(ctx, ring[0])
	if err != nil {
		return err
	}
	if err := rewrite(ctx, stale); err != nil {
		return err
	}
	stale, revision, err := member.staleSecrets(ctx, ring[0])
	if err != nil {
		return err
	} else if len(stale) > 0 {
		return fmt.Errorf("%d Secrets, such as %s, are still not encrypted with %s", len(stale), stale[0], ring[0].Name)
	}
	// Earlier revisions hold the old text.
	err = member.order(ctx, "kv/compaction", map[string]any{"revision": revision, "physical": true})
	if err != nil && !strings.Contains(err.Error(), "has been compacted") {
		return err
	}
	return nil
}

// staleSecrets lists as NAMESPACE/NAME those that are not encrypted with the key.
func (e etcd) staleSecrets(ctx context.Context, key keyring.Key) (stale []string, revision string, err error) {
	revision, err = e.each(ctx, secretsFolder, func(path string, stored []byte) {
		if !bytes.HasPrefix(stored, []byte(key.Prefix())) {
			stale = append(stale, strings.TrimPrefix(path, secretsFolder+"/"))
		}
	})
	return stale, revision, err
}

// rewrite sends patches that change nothing. A server stores an object again if it was read with an older key.
func rewrite(ctx context.Context, paths []string) error {
	client, err := connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	for _, path := range paths {
		namespace, name, _ := strings.Cut(path, "/")
		if _, err := client.MergePatch(ctx, secrets(), namespace, name, &value.Dict{}); err != nil && !isRace(err) {
			return fmt.Errorf("cannot write the Secret %s again: %w", path, err)
		}
	}
	return nil
}

// defragment clears the free pages of this member's database, where the old text still lies.
func defragment(ctx context.Context) error {
	member, err := openEtcd()
	if err != nil {
		return err
	}
	return member.order(ctx, "maintenance/defragment", map[string]any{})
}
