// Package live passes on what commands print while they run: to the run's own screen, and to other terminals.
package live

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Output is some lines of a task on a host.
type Output struct {
	Host, Task string
	Lines      []string
}

// patience is how long a follower may hold up the others before it is dropped.
const patience = time.Second

// Feed is safe for concurrent use.
type Feed struct {
	// Screen may be nil.
	Screen func(Output)

	mu        sync.Mutex
	followers []net.Conn
}

// IsWatched reports whether anyone would see some output.
func (f *Feed) IsWatched() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.Screen != nil || len(f.followers) > 0
}

// Show passes output on.
func (f *Feed) Show(output Output) {
	if f.Screen != nil {
		f.Screen(output)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.followers = slices.DeleteFunc(f.followers, func(follower net.Conn) bool {
		err := errors.Join(follower.SetWriteDeadline(time.Now().Add(patience)), json.NewEncoder(follower).Encode(output))
		if err != nil {
			follower.Close()
		}
		return err != nil
	})
}

// Serve takes followers on a socket in a private folder, until stop is called. If it cannot, Follow says so.
func (f *Feed) Serve(path string) (stop func()) {
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	removeStale(filepath.Dir(path))
	listener, err := net.Listen("unix", path)
	if err != nil {
		return func() {}
	}
	go func() {
		for {
			follower, err := listener.Accept()
			if err != nil {
				return
			}
			f.mu.Lock()
			f.followers = append(f.followers, follower)
			f.mu.Unlock()
		}
	}()
	return func() {
		listener.Close()
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, follower := range f.followers {
			follower.Close()
		}
		f.followers = nil
	}
}

// removeStale removes the sockets of runs that were killed.
func removeStale(dir string) {
	entries, _ := os.ReadDir(dir) // then there are none
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if run, err := net.Dial("unix", path); err == nil {
			run.Close()
		} else {
			_ = os.Remove(path)
		}
	}
}

// Follow calls show with a run's output, until the run ends.
func Follow(ctx context.Context, path string, show func(Output)) error {
	run, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return err
	}
	defer run.Close()
	defer context.AfterFunc(ctx, func() { run.Close() })()
	for decoder := json.NewDecoder(run); ; {
		var output Output
		if err := decoder.Decode(&output); ctx.Err() != nil || errors.Is(err, io.EOF) {
			return ctx.Err()
		} else if err != nil {
			return err
		}
		show(output)
	}
}
