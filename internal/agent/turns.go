package agent

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Turns lets one agent of a user at a time work on a subject. A turn is a locked file, so it ends with the agent.
// It also ends if it is not taken again within its lease, since a host may not notice for hours that a controller has gone.
// The zero value holds no turn.
type Turns struct {
	mu   sync.Mutex
	held map[string]*turn
}

type turn struct {
	file   *os.File
	holder string
	expiry *time.Timer
}

// maxHolder bounds the text that describes a holder, in bytes.
const maxHolder = 4096

// Take gives a subject to holder, or renews its lease. It returns whoever has the subject afterwards.
// That is "" if another agent has only just taken it.
func (t *Turns) Take(subject, holder string, lease time.Duration) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.held[subject]; known != nil {
		if known.holder == holder {
			known.expiry.Reset(lease)
		}
		return known.holder, nil
	}
	folders := sharedFolders()
	at := slices.IndexFunc(folders, func(dir string) bool { return filepath.IsAbs(dir) && makePrivateFolder(dir) })
	if at < 0 {
		return holder, nil // a host whose disks are all full or read-only must still be open to repair
	}
	path := filepath.Join(folders[at], fmt.Sprintf("turn-%x", sha256.Sum256([]byte(subject))))
	file, other, err := lockTurn(path)
	if file == nil {
		return other, err
	}
	_ = file.Truncate(0) // the text only serves the message of whoever comes next
	_, _ = file.WriteString(holder)
	if t.held == nil {
		t.held = map[string]*turn{}
	}
	t.held[subject] = &turn{file, holder, time.AfterFunc(lease, func() { t.Release(subject, holder) })}
	return holder, nil
}

// lockTurn returns the locked file, or else the text of its holder.
func lockTurn(path string) (_ *os.File, other string, _ error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, ownMode)
		if err != nil {
			return nil, "", err
		}
		if !tryLock(file, syscall.LOCK_EX) {
			text, err := io.ReadAll(io.LimitReader(file, maxHolder))
			file.Close()
			return nil, string(text), err
		}
		// The last holder may have removed the file since it was opened.
		opened, _ := file.Stat()
		if named, err := os.Lstat(path); err == nil && os.SameFile(opened, named) {
			return file, "", nil
		}
		file.Close()
	}
}

// Release ends a holder's turn, if it has one.
func (t *Turns) Release(subject, holder string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.held[subject]; known != nil && known.holder == holder {
		known.expiry.Stop()
		os.Remove(known.file.Name())
		known.file.Close()
		delete(t.held, subject)
	}
}
