package record

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

// A record is a header and then frames. The header is a line with the version, a byte that says
// whether a write has failed, and the salt of the file's key. A frame is some entries, sealed with
// AES-GCM under their offset, between two copies of their length, so that the last can be read alone.
//
// Version 1 has the same frames. Its intents have no receipts, its events withhold nothing, and it names
// a playbook's tasks in another way. A resumed run adds to the file, which keeps its version.
const (
	version    = 2
	magic      = "slipway run record "
	flagOffset = int64(len(magic + "2\n"))
	saltSize   = 16
	headerSize = flagOffset + 1 + saltSize
	lengthSize = 4

	flagWhole, flagIncomplete = 'W', 'I'
)

var (
	errTorn    = errors.New("the record ends inside an entry")
	errDamaged = errors.New("the record is damaged, or was written with another key")
)

// file is an open record.
type file struct {
	*os.File
	aead    cipher.AEAD
	version int
	// size is where the next frame goes.
	size         int64
	isIncomplete bool
}

func versionLine(version int) string { return magic + strconv.Itoa(version) + "\n" }

func newCipher(version int, key, salt []byte) (cipher.AEAD, error) {
	return derive(key, salt, versionLine(version))
}

// derive returns the cipher of one file, whose first line is header.
func derive(key, salt []byte, header string) (cipher.AEAD, error) {
	derived, err := hkdf.Key(sha256.New, key, salt, header, keySize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func createFile(path string, key []byte) (*file, error) {
	salt := randomBytes(saltSize)
	aead, err := newCipher(version, key, salt)
	if err != nil {
		return nil, err
	}
	created, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	f := &file{File: created, aead: aead, version: version, size: headerSize}
	if err = f.lock(); err == nil {
		_, err = f.Write(append(append([]byte(versionLine(version)), flagWhole), salt...))
	}
	if err != nil {
		f.discard()
		return nil, err
	}
	return f, nil
}

func openFile(path string, key []byte, flag int) (*file, error) {
	opened, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return nil, err
	}
	f := &file{File: opened}
	if err := f.readHeader(key); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *file) readHeader(key []byte) error {
	header := make([]byte, headerSize)
	_, err := f.ReadAt(header, 0)
	rest, isRecord := bytes.CutPrefix(header, []byte(magic))
	written, _, _ := bytes.Cut(rest, []byte("\n"))
	number, notNumber := strconv.Atoi(string(written))
	if err != nil || !isRecord || notNumber != nil {
		return errors.New("it is not a run record")
	}
	if number < 1 || number > version {
		return fmt.Errorf("its format is version %d, and this Slipway reads up to version %d", number, version)
	}
	f.version = number
	info, err := f.Stat()
	if err != nil {
		return err
	}
	f.size, f.isIncomplete = info.Size(), header[flagOffset] != flagWhole || info.Mode()&0o100 != 0
	f.aead, err = newCipher(f.version, key, header[flagOffset+1:])
	return err
}

func (f *file) discard() {
	_ = os.Remove(f.Name()) // pruning takes it otherwise
	f.Close()
}

var errInUse = errors.New("it is still running")

// lock claims the file until it is closed or the process dies. It outwaits those who only look.
func (f *file) lock() error {
	for range 20 {
		if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return errInUse
}

func isInUse(f *os.File) bool {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	if err == nil {
		_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) // closing does the same
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}

func offsetBytes(offset int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(offset)) }

// append writes a frame in one call, so that it outlives the process as soon as that returns.
func (f *file) append(entries []byte) error {
	length := uint32(len(entries) + f.aead.Overhead())
	frame := binary.BigEndian.AppendUint32(make([]byte, 0, length+2*lengthSize), length)
	frame = binary.BigEndian.AppendUint32(f.aead.Seal(frame, nil, entries, offsetBytes(f.size)), length)
	n, err := f.WriteAt(frame, f.size)
	f.size += int64(n)
	return err
}

// markIncomplete needs no free space. Where even overwriting does, a bit of the mode stands for the flag.
func (f *file) markIncomplete() {
	if _, err := f.WriteAt([]byte{flagIncomplete}, flagOffset); err != nil {
		_ = f.Chmod(0o700) // nothing else is left to try
	}
}

// cutAt drops what follows the last good frame, so that more can be added.
func (f *file) cutAt(size int64) error {
	f.size = size
	_, err := f.WriteAt([]byte{flagWhole}, flagOffset)
	return errors.Join(err, f.Truncate(size), f.Chmod(0o600))
}

func (f *file) lengthAt(offset int64) (int64, error) {
	var length [lengthSize]byte
	if offset < headerSize || offset+lengthSize > f.size {
		return 0, errTorn
	}
	_, err := f.ReadAt(length[:], offset)
	return int64(binary.BigEndian.Uint32(length[:])), err
}

// frameAt returns a frame's entries, and the offset of the next.
func (f *file) frameAt(offset int64) (entries []byte, next int64, err error) {
	length, err := f.lengthAt(offset)
	if next = offset + length + 2*lengthSize; err != nil {
		return nil, 0, err
	} else if next > f.size {
		return nil, 0, errTorn
	}
	sealed := make([]byte, length)
	if _, err := f.ReadAt(sealed, offset+lengthSize); err != nil {
		return nil, 0, err
	}
	if entries, err = f.aead.Open(nil, nil, sealed, offsetBytes(offset)); err != nil {
		return nil, 0, errDamaged
	}
	return entries, next, nil
}

func (f *file) lastFrame() ([]byte, error) {
	length, err := f.lengthAt(f.size - lengthSize)
	if err != nil {
		return nil, err
	}
	entries, _, err := f.frameAt(f.size - length - 2*lengthSize)
	return entries, err
}
