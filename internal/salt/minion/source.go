package minion

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/scratch"
	"github.com/slipway-project/slipway/internal/host/web"
	"github.com/slipway-project/slipway/internal/wire"
)

// Unavailable is the argument in which the controller says why it sent no contents. That is an error
// only if the contents turn out to be needed.
const Unavailable = "_unavailable"

// IsWebAddress reports whether the host downloads a source itself.
func IsWebAddress(source string) bool {
	return strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "https://")
}

// LocalPath returns the path of a source that is a file on the host.
func LocalPath(source string) (string, bool) {
	path := strings.TrimPrefix(source, "file://")
	return path, filepath.IsAbs(path)
}

// redacted hides an address's credentials.
func redacted(source string) string {
	if address, err := url.Parse(source); err == nil && address.User != nil {
		address.User = url.User("redacted")
		return strings.Replace(address.String(), "redacted@", "<redacted>@", 1)
	}
	return source
}

func (h host) download(address string, verify bool, to io.Writer) error {
	client := web.Client{Env: h.env, Timeout: time.Minute, UseProxy: true, Insecure: !verify, Preemptive: true}
	reply, err := client.Do(h.ctx, web.Request{Method: http.MethodGet, URL: address, Header: http.Header{}})
	if err != nil {
		return fmt.Errorf("Error: %w reading %s", err, redacted(address))
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("Error: HTTP %d: %s reading %s", reply.StatusCode, http.StatusText(reply.StatusCode), redacted(address))
	}
	_, err = io.Copy(to, reply.Body)
	return err
}

// fetch returns a source's contents: what the controller sent, a file here, or a download, which
// must have the digest if one is given. discard deletes a download.
func (h host) fetch(source, digest string, verify bool) (_ wire.File, discard func(), _ error) {
	if len(h.uploads) > 0 {
		return h.uploads[0], func() {}, nil
	}
	path, discard, err := h.locate(source, digest, verify)
	if err != nil {
		return wire.File{}, nil, err
	}
	content, err := wire.DiskFile(path)
	if err != nil {
		discard()
	}
	return content, discard, err
}

// locate is fetch for what must be a file on this host.
func (h host) locate(source, digest string, verify bool) (path string, discard func(), err error) {
	path, isLocal := LocalPath(source)
	discard = func() {}
	switch {
	case len(h.uploads) > 0:
		path, discard, err = h.spool(h.uploads[0].Copy)
	case isLocal && !files.Exists(path):
		err = fmt.Errorf("Local file source %s does not exist", path)
	case IsWebAddress(source):
		path, discard, err = h.spool(func(w io.Writer) error { return h.download(source, verify, w) })
	case !isLocal:
		err = fmt.Errorf("Source file %s not found", redacted(source))
	}
	if err != nil || digest == "" {
		return path, discard, err
	}
	actual, err := files.Checksum(path, algorithmOf(digest))
	if err == nil && actual != digest {
		err = fmt.Errorf("Specified %s checksum for %s (%s) does not match actual checksum (%s)", algorithmOf(digest), redacted(source), digest, actual)
	}
	if err != nil {
		discard()
	}
	return path, discard, err
}

func (h host) spool(write func(io.Writer) error) (path string, discard func(), err error) {
	return scratch.File(h.env.TempDir(), "source", write)
}

func (h host) readSource(source string, verify bool) (string, error) {
	h.uploads = nil
	path, discard, err := h.locate(source, "", verify)
	if err != nil {
		return "", err
	}
	defer discard()
	return files.Read(path, files.ReadLimit)
}

// algorithmOf returns the algorithm whose digests look like text, or "".
func algorithmOf(text string) string {
	if _, err := hex.DecodeString(text); err != nil {
		return ""
	}
	return map[int]string{32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}[len(text)]
}

// sourceDigest returns the digest that source_hash gives or points to, or "" if none applies.
func (t *task) sourceDigest() (string, error) {
	source, given := t.text("source"), t.text("source_hash")
	switch {
	case t.flag("skip_verify") || given == "" && !IsWebAddress(source):
		return "", nil
	case given == "":
		return "", fmt.Errorf("Unable to verify upstream hash of source file %s, please set source_hash or set skip_verify to True", redacted(source))
	}
	list, sent := t.optional("_hash_list"), t.has("_hash_list")
	if _, isLocal := LocalPath(given); !sent && (isLocal || IsWebAddress(given)) {
		text, err := t.readSource(given, t.unlessOff("verify_ssl"))
		if err != nil {
			return "", err
		}
		list = &text
	}
	var digest string
	if list != nil {
		address, _, _ := strings.Cut(source, "?")
		digest = listedDigest(*list, t.text("source_hash_name"), filepath.Base(t.name), filepath.Base(address))
	} else if kind, rest, named := strings.Cut(given, "="); !named {
		digest = given
	} else if kind == algorithmOf(rest) {
		digest = rest
	}
	if algorithmOf(digest) == "" {
		return "", fmt.Errorf("Source hash %s format is invalid. The supported formats are: 1) a hash, 2) an expression in the format "+
			"<hash_type>=<hash_value>, or 3) either a path to a local file containing hashes, or a URI of a remote hash file.", redacted(given))
	}
	return strings.ToLower(digest), nil
}

// listedDigest returns the digest on the line for the first of names that has one, or else the first digest.
func listedDigest(list string, names ...string) string {
	for _, name := range append(slices.DeleteFunc(names, func(name string) bool { return name == "" }), "") {
		for line := range strings.Lines(list) {
			words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("*=()", r) })
			at := slices.IndexFunc(words, func(word string) bool { return algorithmOf(word) != "" })
			if at >= 0 && (name == "" || slices.ContainsFunc(words, func(word string) bool { return word == name || strings.HasSuffix(word, "/"+name) })) {
				return words[at]
			}
		}
	}
	return ""
}
