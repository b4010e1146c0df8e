package packages

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
)

// AptKeys are the keys that apt trusts, managed with apt-key.
type AptKeys struct {
	Host
	// Keyring is a file to use in place of all of apt's own.
	Keyring string
}

func (k AptKeys) command(words ...string) []string {
	return slices.Concat([]string{"apt-key"}, when(k.Keyring != "", "--keyring", k.Keyring), words)
}

// IDs returns the long ids of the keys and subkeys that have not expired.
func (k AptKeys) IDs(ctx context.Context) ([]string, error) {
	if k.Keyring != "" && !files.Exists(k.Env.Resolve(k.Keyring)) { // apt-key would create it, only to list it
		return []string{}, nil
	}
	text, err := k.query(ctx, k.command("adv", "--list-public-keys", "--with-colons")...)
	ids := []string{}
	for _, line := range lines(text) {
		if fields := strings.Split(line, ":"); len(fields) > 4 && (fields[0] == "pub" || fields[0] == "sub") && fields[1] != "e" {
			ids = append(ids, fields[4])
		}
	}
	return ids, err
}

// Add trusts the keys in data, which may be armoured.
func (k AptKeys) Add(ctx context.Context, data string) error {
	_, err := k.commit(ctx, data, k.command("add", "-"))
	return err
}

// Receive trusts a key from a key server, which it asks up to five times.
func (k AptKeys) Receive(ctx context.Context, server, id string) (err error) {
	proxy := cmp.Or(k.Env.Get("HTTPS_PROXY"), k.Env.Get("https_proxy"), k.Env.Get("HTTP_PROXY"), k.Env.Get("http_proxy"))
	words := append([]string{"adv", "--no-tty", "--keyserver", server}, when(proxy != "", "--keyserver-options", "http-proxy="+proxy)...)
	for attempt := 0; attempt < 5 && (attempt == 0 || err != nil); attempt++ {
		_, err = k.fetch(ctx, k.command(words...), []string{"--recv", id})
	}
	return err
}

// Remove stops trusting a key.
func (k AptKeys) Remove(ctx context.Context, id string) error {
	_, err := k.commit(ctx, "", k.command("del", id))
	return err
}
