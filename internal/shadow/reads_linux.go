package shadow

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/slipway-project/slipway/internal/value"
)

// What was read is named by its path, or by one of these and a name.
const (
	unitPrefix    = "unit "
	listingPrefix = "folder "
)

// reads holds the host's fingerprint of each thing that a plan has read, from when it first did. A nil one notes nothing.
type reads struct {
	mu   sync.Mutex
	seen map[string]string
}

func (r *reads) note(name string) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, isKnown := r.seen[name]; !isKnown {
		r.seen[name] = fingerprint(context.Background(), name)
	}
}

// noteFile leaves out what changes by itself. A folder that is opened counts by the names in it.
func (r *reads) noteFile(path string, isOpened bool) {
	if r == nil || path == "" || isBelowAny(path, "/proc", "/sys", "/dev") || isIncidental(path) || isOurs(path) {
		return
	}
	r.note(path)
	if info, err := os.Stat(path); isOpened && err == nil && info.IsDir() && !slices.Contains([]string{"/tmp", "/var/tmp"}, path) {
		r.note(listingPrefix + path)
	}
}

func (r *reads) all() map[string]string {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.seen)
}

// hashedSize is the largest file that is known by its contents. A larger one is known by its size and time.
const hashedSize = 256 << 10

func fingerprint(ctx context.Context, name string) string {
	if id, isUnit := strings.CutPrefix(name, unitPrefix); isUnit {
		_, isRunning := unitOnHost(ctx, id)
		return fmt.Sprint(isRunning)
	}
	sum := sha256.New()
	if dir, isListing := strings.CutPrefix(name, listingPrefix); isListing {
		entries, _ := os.ReadDir(dir) // one that has gone is empty
		for _, entry := range entries {
			if path := dir + "/" + entry.Name(); !isOurs(path) && !isIncidental(path) {
				fmt.Fprintln(sum, entry.Name())
			}
		}
		return fmt.Sprintf("%.8x", sum.Sum(nil))
	}
	target, _ := os.Readlink(name) // most are no links
	info, err := os.Stat(name)
	if err != nil {
		return target
	}
	owner := info.Sys().(*syscall.Stat_t)
	fmt.Fprintln(sum, target, owner.Mode, owner.Uid, owner.Gid)
	if info.Mode().IsRegular() && info.Size() > hashedSize {
		fmt.Fprintln(sum, info.Size(), info.ModTime().UnixNano())
	} else if info.Mode().IsRegular() {
		if file, err := os.Open(name); err == nil {
			defer file.Close()
			_, _ = io.Copy(sum, io.LimitReader(file, hashedSize))
		}
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

func compareReads(ctx context.Context, encoded string) (*value.Dict, error) {
	var before map[string]string
	if err := json.Unmarshal([]byte(encoded), &before); err != nil {
		return nil, err
	}
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if fingerprint(ctx, name) != before[name] {
			changed = append(changed, name)
		}
	}
	return value.DictOf("changed", changed), nil
}
