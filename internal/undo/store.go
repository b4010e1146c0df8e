package undo

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/agent"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// A request's file is a header and then frames. A frame is its length and a tuple in wire's encoding, sealed with AES-GCM.
// The first is (task, name). The others are (before, kind, name, state, contents, detail, is lost) or (after, kind, name, state).
const (
	header       = "slipway undo data 1\n"
	folderPrefix = "undo-"
	// The file's name gets these endings as an undo goes on.
	revertedMark = ".reverted"
	finishedMark = ".finished"
)

// The limits of what is kept. Older runs' data goes once any of the last three is passed.
const (
	largestFile = 64 << 20
	largestRun  = 512 << 20
	keptRuns    = 20
	keptBytes   = 1 << 30
	keptAge     = 30 * 24 * time.Hour
)

// entry is one thing that a request has changed.
type entry struct {
	kind          Kind
	name          string
	before, after string
	hasAfter      bool
	// contents and detail are what else it takes to bring the thing back.
	contents []byte
	detail   value.Value
	isLost   bool
}

// store is one run's folder on this host, for this user.
type store struct {
	dir  string
	aead cipher.AEAD

	mu   sync.Mutex
	room int64
}

var runName = regexp.MustCompile(`^[\w-]+$`)

func newCipher(key string) cipher.AEAD {
	derived := sha256.Sum256([]byte(header + key))
	block, _ := aes.NewCipher(derived[:])          // the size is right
	aead, _ := cipher.NewGCMWithRandomNonce(block) // it is AES
	return aead
}

// findStores returns the run's folders that exist.
func findStores(run, key string) (stores []*store) {
	for _, parent := range agent.PrivateFolders() {
		dir := filepath.Join(parent, folderPrefix+run)
		if _, err := os.Stat(dir); err == nil && runName.MatchString(run) {
			stores = append(stores, &store{dir: dir, aead: newCipher(key)})
		}
	}
	return stores
}

func createStore(run, key string) (*store, error) {
	parents := agent.PrivateFolders()
	if len(parents) == 0 || !runName.MatchString(run) {
		return nil, errors.New("no folder can hold it")
	}
	s := &store{dir: filepath.Join(parents[0], folderPrefix+run), aead: newCipher(key)}
	if err := os.Mkdir(s.dir, 0o700); err == nil {
		prune(parents[0], s.dir)
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	// The run's own work comes first, so at most a tenth of the free space is taken.
	var disk unix.Statfs_t
	err := unix.Statfs(s.dir, &disk)
	s.room = min(largestRun-sizeOf(s.dir), int64(disk.Bavail)*int64(disk.Bsize)/10) //nolint:unconvert // the types differ between systems
	return s, err
}

func sizeOf(dir string) (size int64) {
	entries, _ := os.ReadDir(dir) // one that cannot be read holds nothing
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// reserve reports whether there is room for contents of that size, and takes it.
func (s *store) reserve(size int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size > largestFile || size > s.room {
		return false
	}
	s.room -= size
	return true
}

// create starts a request's file.
func (s *store) create(task, name string) (*os.File, error) {
	_ = os.Mkdir(s.dir, 0o700) // it is there, unless another run has pruned it
	file, err := os.CreateTemp(s.dir, fmt.Sprintf("%019d-", time.Now().UnixNano()))
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(header)
	return file, errors.Join(err, s.append(file, value.Tuple{task, name}))
}

func (s *store) append(file *os.File, fields value.Tuple) error {
	encoded, err := wire.Marshal(fields)
	if err != nil {
		return err
	}
	frame := binary.BigEndian.AppendUint32(nil, uint32(len(encoded)+s.aead.Overhead()))
	_, err = file.Write(s.aead.Seal(frame, nil, encoded, nil))
	return err
}

func (e *entry) beforeFrame() value.Tuple {
	return value.Tuple{"before", string(e.kind), value.Bytes(e.name), value.Bytes(e.before), value.Bytes(e.contents), e.detail, e.isLost}
}

func (e *entry) afterFrame() value.Tuple {
	return value.Tuple{"after", string(e.kind), value.Bytes(e.name), value.Bytes(e.after)}
}

// kept is a request's file.
type kept struct {
	Request
	path    string
	written time.Time
	// entries are latest first, and leave out those that came to nothing.
	entries []*entry
}

func (s *store) paths() []string {
	paths, _ := filepath.Glob(filepath.Join(s.dir, "*")) // the pattern is sound
	return paths
}

func idOf(path string) string {
	id, _, _ := strings.Cut(filepath.Base(path), ".")
	return id
}

// read stops at a frame that is cut short, as the last is if the agent was killed. The change behind it was not begun.
func (s *store) read(path string) (*kept, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	k := &kept{path: path, Request: Request{ID: idOf(path), IsFinished: strings.HasSuffix(path, finishedMark)}}
	k.IsReverted = k.IsFinished || strings.HasSuffix(path, revertedMark)
	if info, err := os.Stat(path); err == nil {
		k.written = info.ModTime()
	}
	if len(data) < len(header) {
		return k, nil
	}
	if string(data[:len(header)]) != header {
		return nil, fmt.Errorf("%s is not undo data of a version that this Slipway reads", path)
	}
	byThing := map[[2]string]*entry{}
	for data = data[len(header):]; len(data) >= 4 && int(binary.BigEndian.Uint32(data)) <= len(data)-4; {
		end := 4 + int(binary.BigEndian.Uint32(data))
		encoded, err := s.aead.Open(nil, nil, data[4:end], nil)
		if err != nil {
			return nil, fmt.Errorf("%s is damaged", path)
		}
		decoded, _ := wire.Unmarshal(encoded) // append encoded it, and the frame is authentic
		fields, _ := value.AsSlice(decoded)
		k.learn(fields, byThing)
		data = data[end:]
	}
	k.entries = slices.DeleteFunc(k.entries, func(e *entry) bool { return e.hasAfter && e.after == e.before && !e.isLost })
	slices.Reverse(k.entries)
	return k, nil
}

func (k *kept) learn(fields []value.Value, byThing map[[2]string]*entry) {
	if len(fields) == 2 {
		k.Task, k.Name = value.Str(fields[0]), value.Str(fields[1])
		return
	}
	raw := func(i int) string { return string(fields[i].(value.Bytes)) }
	thing := [2]string{value.Str(fields[1]), raw(2)}
	if fields[0] == "after" {
		byThing[thing].after, byThing[thing].hasAfter = raw(3), true
		return
	}
	e := &entry{kind: Kind(thing[0]), name: thing[1], before: raw(3), contents: []byte(raw(4)), detail: fields[5], isLost: fields[6] == true}
	byThing[thing], k.entries = e, append(k.entries, e)
}

func (k *kept) mark(ending string) error {
	return os.Rename(k.path, filepath.Join(filepath.Dir(k.path), k.ID+ending))
}
