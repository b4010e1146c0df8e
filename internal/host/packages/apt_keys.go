package packages

import (
	"cmp"
	"context"
	"strings"
)

// AptKeys are the keys that apt trusts, managed with apt-key.
type AptKeys struct {
	Host
	// Keyring is a file to use in place of all of apt's own.
	Keyring string
}

func (k AptKeys) tool(ctx context.Context, input string, words ...string) (string, error) {
	if k.Keyring != "" {
		words = append([]string{"--keyring", k.Keyring}, words...)
	}
	out, err := k.feed(ctx, input, append([]string{"apt-key"}, words...))
	return out.Stdout, err
}

// IDs returns the long ids of the keys and subkeys that have not expired.
func (k AptKeys) IDs(ctx context.Context) ([]string, error) {
	text, err := k.tool(ctx, "", "adv", "--list-public-keys", "--with-colons")
	ids := []string{}
	for _, line := range lines(text) {
		if fields := strings.Split(line, ":"); len(fields) > 4 && (fields[0] == "pub" || fields[0] == "sub") && fields[1] != "e" {
			ids = append(ids, fields[4])
		}
	}
	return ids, err
}

// Add trusts the keys in data, which may be armoured.
func (k AptKeys) Add(ctx context.Context, data string) (err error) {
	if !k.Check {
		_, err = k.tool(ctx, data, "add", "-")
	}
	return err
}

// Receive trusts a key from a key server, which it asks up to five times.
func (k AptKeys) Receive(ctx context.Context, server, id string) (err error) {
	proxy := cmp.Or(k.Env.Get("HTTPS_PROXY"), k.Env.Get("https_proxy"), k.Env.Get("HTTP_PROXY"), k.Env.Get("http_proxy"))
	words := append([]string{"adv", "--no-tty", "--keyserver", server}, when(proxy != "", "--keyserver-options", "http-proxy="+proxy)...)
	for attempt := 0; !k.Check && attempt < 5 && (attempt == 0 || err != nil); attempt++ {
		_, err = k.tool(ctx, "", append(words, "--recv", id)...)
	}
	return err
}

// Remove stops trusting a key.
func (k AptKeys) Remove(ctx context.Context, id string) (err error) {
	if !k.Check {
		_, err = k.tool(ctx, "", "del", id)
	}
	return err
}
