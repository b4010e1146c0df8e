package supply

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/diag"
)

const (
	maxDownload      = 1 << 30
	maxChecksums     = 64 << 10
	downloadPatience = 30 * time.Minute
)

var checksumLine = regexp.MustCompile(`(?m)^([0-9a-f]{64})\b[ *]*(\S*)`)

// checksumIn returns a list's only checksum, or else the one beside the name of the file at url.
func checksumIn(list, url string) string {
	lines := checksumLine.FindAllStringSubmatch(list, -1)
	for _, line := range lines {
		if len(lines) == 1 || strings.HasSuffix(url, "/"+line[2]) {
			return line[1]
		}
	}
	return ""
}

// Cache is a folder of what has been downloaded or unpacked. Each thing in it appears whole or not at all.
type Cache struct {
	Dir string
	// Progress is told of slow steps.
	Progress func(line string)
}

// fetch returns the path of a download whose checksum is right.
func (c Cache) fetch(ctx context.Context, d Download) (string, error) {
	if d.SHA256 == "" {
		err := get(ctx, d.ChecksumURL, func(body io.Reader) error {
			list, err := io.ReadAll(io.LimitReader(body, maxChecksums))
			if d.SHA256 = checksumIn(string(list), d.URL); err == nil && d.SHA256 == "" {
				return errors.New("it holds no SHA-256 checksum")
			}
			return err
		})
		if err != nil {
			return "", err
		}
	}
	path := filepath.Join(c.Dir, "downloads", d.SHA256)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	c.Progress("downloading " + d.FileName())
	return path, get(ctx, d.URL, func(body io.Reader) error { return saveVerified(path, io.LimitReader(body, maxDownload), d.SHA256) })
}

func get(ctx context.Context, url string, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, downloadPatience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		defer response.Body.Close()
		if err = fmt.Errorf("the server answered %s", response.Status); response.StatusCode == http.StatusOK {
			err = read(response.Body)
		}
	}
	if err != nil {
		return diag.Errorf(diag.Pos{}, "cannot download %s: %w", request.URL.Redacted(), err).
			WithHint("check the version; with no way to that site, name a mirror or a bundle under 'source'")
	}
	return nil
}

// saveVerified leaves a file at path only if its contents have the checksum.
func saveVerified(path string, contents io.Reader, want string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Stream(path, 0o755, func(file io.Writer) error {
		got, err := checksum(io.TeeReader(contents, file))
		if err == nil && got != want {
			return fmt.Errorf("its checksum is %s, not %s", got, want)
		}
		return err
	})
}

func checksum(contents io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, contents)
	return hex.EncodeToString(hash.Sum(nil)), err
}
