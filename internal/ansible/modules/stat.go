package modules

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

func statModule() *module.Module {
	return define(module.Spec{
		Name: "stat", Summary: "Report a file's type, size, owner, times and checksum.", CheckMode: true,
		Traits: trait.Probe | trait.PlainFileWork,
		Options: []module.Option{
			{Name: "path", Aliases: []string{"dest", "name"}, Type: module.Path, Required: true, Doc: "The path to look at."},
			{Name: "follow", Type: module.Bool, Default: false, Doc: "Describe what a link leads to, not the link."},
			{Name: "get_checksum", Type: module.Bool, Default: true, Doc: "Report the `checksum`."},
			{Name: "checksum_algorithm", Aliases: []string{"checksum", "checksum_algo"}, Default: "sha1", Choices: checksumAlgorithms(), Doc: "The hash for `checksum`."},
			{Name: "get_mime", Aliases: []string{"mime", "mime_type", "mime-type"}, Type: module.Bool, Default: true, Doc: "Report `mimetype` and `charset`, if the host has `file`."},
			{Name: "get_selinux_context", Type: module.Bool, Since: rules.NewFileOptions, Doc: "Report the `selinux_context`."},
			diskUsageOption(),
			{Name: "get_attributes", Aliases: []string{"attr", "attributes"}, Type: module.Bool, Default: true, Doc: "Report the flags that lsattr shows."},
		},
	}, runStat)
}

// DiskUsage is the option of stat and find that asks for disk_usage_bytes.
const DiskUsage = "_disk_usage"

func diskUsageOption() module.Option {
	return module.Option{Name: DiskUsage, Type: module.Bool, Doc: "Report `disk_usage_bytes`."}
}

func checksumAlgorithms() []string {
	return []string{"md5", "sha1", "sha224", "sha256", "sha384", "sha512"}
}

func runStat(t *task) (*value.Dict, error) {
	path, inspect := t.at(t.Str("path")), files.Lstat
	if t.Bool("follow") {
		inspect = files.Stat
	}
	info, err := inspect(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value.DictOf("changed", false, "stat", value.DictOf("exists", false)), nil
	} else if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return nil, errors.New(strerror(errno))
	}
	stat := value.DictOf("exists", true, "path", t.Str("path"))
	t.addStatus(stat, info)
	readable := unix.Access(path, unix.R_OK) == nil
	stat.Update(value.DictOf(
		"blocks", info.Blocks, "block_size", int(info.Blksize), "device_type", info.Rdev,
		"readable", readable, "writeable", unix.Access(path, unix.W_OK) == nil, "executable", unix.Access(path, unix.X_OK) == nil,
	))
	if target, err := os.Readlink(path); err == nil && info.IsLink() {
		stat.Update(value.DictOf("lnk_source", files.RealPath(path), "lnk_target", target))
	}
	if owner, found := t.disk.Accounts.UserByID(int(info.Uid)); found {
		stat.Set("pw_name", owner.Name)
	}
	if group, found := t.disk.Accounts.GroupByID(int(info.Gid)); found {
		stat.Set("gr_name", group.Name)
	}
	if info.IsRegular() && readable && t.Bool("get_checksum") {
		sum, err := files.Checksum(path, t.Str("checksum_algorithm"))
		if err != nil {
			return nil, err
		}
		stat.Set("checksum", sum)
	}
	if t.Bool("get_mime") {
		mediaType, encoding, ok := files.MediaType(t.ctx, t.env, path)
		if !ok {
			mediaType, encoding = "unknown", "unknown"
		}
		stat.Update(value.DictOf("mimetype", mediaType, "charset", encoding))
	}
	if t.Bool("get_selinux_context") {
		stat.Set("selinux_context", selinuxContext(path))
	}
	if t.Bool("get_attributes") {
		addFlags(stat, path)
	}
	return value.DictOf("changed", false, "stat", stat), nil
}

// addStatus sets the keys that stat and find share.
func (t *task) addStatus(to *value.Dict, info *files.Info) {
	if t.Bool(DiskUsage) {
		to.Update(value.DictOf("blocks", info.Blocks, "disk_usage_bytes", info.Blocks*512))
	}
	mode := info.Permissions()
	to.Update(value.DictOf(
		"mode", fmt.Sprintf("%04o", mode),
		"isdir", info.IsDir(), "ischr", info.Is(unix.S_IFCHR), "isblk", info.Is(unix.S_IFBLK), "isreg", info.IsRegular(),
		"isfifo", info.Is(unix.S_IFIFO), "islnk", info.IsLink(), "issock", info.Is(unix.S_IFSOCK),
		"uid", info.Uid, "gid", info.Gid, "size", info.Size, "inode", info.Ino, "dev", info.Dev, "nlink", int(info.Nlink),
		"atime", files.Seconds(info.Atim), "mtime", files.Seconds(info.Mtim), "ctime", files.Seconds(info.Ctim),
	))
	for i, class := range []string{"usr", "grp", "oth"} {
		triplet := mode >> (6 - 3*i)
		to.Update(value.DictOf("w"+class, triplet&2 != 0, "r"+class, triplet&4 != 0, "x"+class, triplet&1 != 0))
	}
	to.Update(value.DictOf("isuid", mode&unix.S_ISUID != 0, "isgid", mode&unix.S_ISGID != 0))
}

func addFlags(stat *value.Dict, path string) {
	var version value.Value
	var letters string
	// Like lsattr -v, this reports nothing on a file system without versions.
	if generation, err := files.Generation(path); err == nil {
		version = fmt.Sprint(generation)
		letters, _ = files.Flags(path)
	}
	known := map[rune]string{
		'A': "noatime", 'a': "append", 'c': "compressed", 'C': "nocow", 'd': "nodump", 'D': "dirsync", 'e': "extents",
		'E': "encrypted", 'i': "immutable", 'I': "indexed", 'j': "journalled", 'N': "inline", 's': "zero",
		'S': "synchronous", 't': "notail", 'T': "blockroot", 'u': "undelete",
	}
	var names []string
	for _, letter := range letters {
		if name, ok := known[letter]; ok {
			names = append(names, name)
		}
	}
	stat.Update(value.DictOf("version", version, "attributes", names, "attr_flags", letters))
}

// selinuxContext returns the parts of a path's label, or three nulls if SELinux is off.
func selinuxContext(path string) value.Value {
	if label, err := files.ReadLabel(path); err == nil && files.SELinuxEnabled() {
		return value.StringList(strings.SplitN(label.String(), ":", len(label)))
	}
	return value.NewList(nil, nil, nil)
}
