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

	"github.com/slipway-project/slipway/internal/ansible/rules"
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
	src, err := expandHostsHome(ctx, task, args.GetString("src"))
	if err != nil {
		return nil, err
	}
	dest, err := fetchDestination(task, src, args.GetString("dest"), isSet(args, "flat"))
	if err != nil {
		return nil, err
	}
	have, _ := files.Checksum(dest, "sha1")
	args.Update(value.DictOf("src", src, "_checksum", have))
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
		result := value.DictOf("changed", false, "msg", message)
		if task.Becomes() || !strings.Contains(message, "is a directory") {
			result.Set("file", src)
		}
		return result, nil
	case !isSet(reply, "sent"):
		legacy, err := files.Checksum(dest, "md5")
		return value.DictOf("changed", false, "md5sum", legacy, "file", src, "dest", dest, "checksum", have), err
	}
	if err := incoming.open(); err != nil {
		return nil, err
	}
	sum, remote := hex.EncodeToString(incoming.sha1.Sum(nil)), reply.GetString("checksum")
	result := value.DictOf("changed", true, "md5sum", hex.EncodeToString(incoming.md5.Sum(nil)), "file", src, "dest", dest,
		"remote_md5sum", nil, "checksum", sum, "remote_checksum", remote)
	if sum != remote && isSet(args, "validate_checksum") {
		result.Update(value.DictOf("changed", false, "failed", true, "msg", "checksum mismatch"))
		return result, nil
	}
	if !task.Follows(rules.FetchNamesSource) {
		result.Delete("file")
	}
	return result, incoming.keep(newFileMode(task, reply))
}

// newFileMode follows Ansible, whose sftp gives a new file the permissions of its source. With become,
// and over a local connection, it writes an ordinary file.
func newFileMode(task Task, reply *value.Dict) fs.FileMode {
	mode := fs.FileMode(0o666)
	if source, known := reply.Get("mode").(int64); known && !task.Becomes() {
		mode = fs.FileMode(source).Perm() | 0o200
	}
	return mode &^ fs.FileMode(files.Umask())
}

// expandHostsHome asks the host what a leading ~ or ~user stands for. The answer becomes part of a path
// on the controller, so it must not lead out of the host's own folder there.
func expandHostsHome(ctx context.Context, task Task, src string) (string, error) {
	tilde, rest, _ := strings.Cut(src, "/")
	if !strings.HasPrefix(tilde, "~") || rest == "" {
		return src, nil
	}
	reply, err := task.Call(ctx, &wire.Request{Op: "fetch", Args: value.DictOf("_home", tilde)})
	if err != nil {
		return "", err
	}
	expanded := strings.TrimRight(reply.GetString("home"), "/") + "/" + rest
	if !filepath.IsLocal(strings.TrimLeft(expanded, "/")) {
		return "", fmt.Errorf("Detected directory traversal: the host says that %s is %q", src, expanded)
	}
	return expanded, nil
}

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

func (d *download) keep(mode fs.FileMode) error {
	if old, err := files.Stat(d.dest); err == nil {
		mode = fs.FileMode(old.Permissions()).Perm()
		_ = d.file.Chown(int(old.Uid), int(old.Gid)) // only root can give a file away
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
