package action

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func runFetch(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	if task.Check() {
		return value.DictOf("skipped", true, "msg", "check mode not (yet) supported for this module"), nil
	}
	if !isSet(args, "src") || !isSet(args, "dest") {
		return nil, errors.New("src and dest are required")
	}
	for option, noun := range map[string]string{"src": "source", "dest": "dest"} {
		if _, isString := value.AsString(task.Args().Get(option)); !isString {
			return nil, fmt.Errorf("Invalid type supplied for %s option, it must be a string", noun)
		}
	}
	src := args.GetString("src")
	dest, err := fetchDestination(task, src, args.GetString("dest"), isSet(args, "flat"))
	if err != nil {
		return nil, err
	}
	have, _ := files.Checksum(dest, "sha1")
	args.Set("_checksum", have)
	incoming := &download{dest: files.RealPath(dest)}
	defer incoming.discard()
	reply, err := task.Call(ctx, &wire.Request{Op: "fetch", Args: args, Sink: incoming})
	switch {
	case err != nil || incoming.err != nil:
		return nil, cmp.Or(incoming.err, err)
	case isSet(reply, "failed") && isSet(args, "fail_on_missing"):
		return value.DictOf("failed", true, "changed", false, "msg", reply.GetString("msg")), nil
	case isSet(reply, "failed"):
		message := strings.TrimSuffix(reply.GetString("msg"), ", not transferring, ignored") + ", not transferring, ignored"
		return value.DictOf("changed", false, "file", src, "msg", message), nil
	case !isSet(reply, "sent"):
		legacy, err := files.Checksum(dest, "md5")
		return value.DictOf("changed", false, "md5sum", legacy, "file", src, "dest", dest, "checksum", have), err
	}
	if err := incoming.open(); err != nil {
		return nil, err
	}
	sum, remote := hex.EncodeToString(incoming.sha1.Sum(nil)), reply.GetString("checksum")
	result := value.DictOf("changed", true, "md5sum", hex.EncodeToString(incoming.md5.Sum(nil)), "dest", dest, "remote_md5sum", nil, "checksum", sum, "remote_checksum", remote)
	if sum != remote && isSet(args, "validate_checksum") {
		result.Update(value.DictOf("changed", false, "failed", true, "msg", "checksum mismatch", "file", src))
		return result, nil
	}
	return result, incoming.keep()
}

// fetchDestination uses nothing that the host says, so a host cannot choose where it writes.
func fetchDestination(task Task, src, dest string, flat bool) (string, error) {
	intoFolder := strings.HasSuffix(dest, "/")
	root := filepath.Clean(files.Join(task.BaseDir(), process.Environment{}.ExpandHome(dest)))
	switch {
	case flat && !intoFolder && files.IsDir(root):
		return "", errors.New("dest is an existing directory, use a trailing slash if you want to fetch src into that directory")
	case flat && !intoFolder:
		return filepath.Abs(root)
	case flat:
		_, name := files.Split(src)
		if dest = filepath.Join(root, name); files.IsDir(dest) {
			return "", fmt.Errorf("calculated dest '%s' is an existing directory, use another path that does not point to an existing directory", dest)
		}
	case strings.HasPrefix(src, "~"):
		return "", diag.Errorf(diag.Pos{}, "fetch does not support a src that starts with ~ unless flat is set, because the host would choose the path on the controller").
			WithHint("write the home folder out, or set 'flat: true'")
	default:
		dest = filepath.Join(root, task.HostName(), src)
	}
	if relative, err := filepath.Rel(root, dest); err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("Detected directory traversal, expected to be contained in '%s' but got '%s'", root, dest)
	}
	return filepath.Abs(dest)
}

// download is a temporary file beside dest, which is made only once there is something to keep.
type download struct {
	dest      string
	file      *os.File
	sha1, md5 hash.Hash
	err       error
}

func (d *download) open() error {
	if d.file != nil || d.err != nil {
		return d.err
	}
	d.sha1, d.md5 = sha1.New(), md5.New()
	if d.err = os.MkdirAll(filepath.Dir(d.dest), 0o777); d.err == nil {
		d.file, d.err = os.CreateTemp(filepath.Dir(d.dest), ".slipway-")
	}
	return d.err
}

func (d *download) Write(p []byte) (n int, err error) {
	if d.open() == nil {
		n, d.err = io.MultiWriter(d.file, d.sha1, d.md5).Write(p)
	}
	return n, d.err
}

func (d *download) keep() error {
	mode := fs.FileMode(0o666 &^ files.Umask())
	if old, err := os.Stat(d.dest); err == nil {
		mode = old.Mode().Perm()
	}
	if err := errors.Join(d.file.Chmod(mode), d.file.Close()); err != nil {
		return err
	}
	return os.Rename(d.file.Name(), d.dest)
}

func (d *download) discard() {
	if d.file != nil {
		d.file.Close()
		os.Remove(d.file.Name())
	}
}
