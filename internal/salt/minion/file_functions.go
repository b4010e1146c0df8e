package minion

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
	"golang.org/x/sys/unix"
)

func fileFunctions() map[string]function {
	withPath := func(more string, run func(c *call, path string) (value.Value, error)) function {
		return with("path "+more, func(c *call) (value.Value, error) { return run(c, c.env.ExpandHome(c.text("path"))) })
	}
	is := func(test func(string) bool) function {
		return withPath("", func(_ *call, path string) (value.Value, error) { return test(path), nil })
	}
	stat := func(key string) function {
		return withPath("follow_symlinks?", func(c *call, path string) (value.Value, error) {
			about, err := c.stats(path)
			return about.Get(key), err
		})
	}
	reading := func(more string, run func(c *call, text string) (value.Value, error)) function {
		return withPath(more, func(c *call, path string) (value.Value, error) {
			if c.function != "file.read" && !files.Exists(path) {
				return false, nil
			}
			text, err := files.Read(path, files.ReadLimit)
			if err != nil {
				return nil, err
			}
			return run(c, text)
		})
	}
	return map[string]function{
		"file.file_exists": is(isFile), "file.directory_exists": is(files.IsDir), "file.is_link": is(files.IsLink),
		"file.path_exists_glob": is(func(pattern string) bool { return len(files.Glob("/", pattern)) > 0 }),
		"file.get_user":         stat("user"), "file.get_group": stat("group"), "file.get_mode": stat("mode"), "file.get_uid": stat("uid"), "file.get_gid": stat("gid"),
		"file.stats":    withPath("follow_symlinks?", func(c *call, path string) (value.Value, error) { return c.stats(path) }),
		"file.readlink": withPath("", func(_ *call, path string) (value.Value, error) { return os.Readlink(path) }),
		"file.get_hash": withPath("form?", func(c *call, path string) (value.Value, error) {
			return files.Checksum(path, c.textOr("form", "sha256"))
		}),
		"file.read": reading("", func(_ *call, text string) (value.Value, error) { return text, nil }),
		"file.contains": reading("text", func(c *call, text string) (value.Value, error) {
			return strings.Contains(text, strings.TrimSpace(c.text("text"))), nil
		}),
		"file.search": reading("pattern flags? ignore_if_missing? multiline?", func(c *call, text string) (value.Value, error) {
			flags, err := c.patternFlags()
			if err != nil {
				return nil, err
			}
			return search(c.text("pattern"), flags, text)
		}),
		"file.readdir": withPath("", func(_ *call, path string) (value.Value, error) {
			if !files.IsDir(path) {
				return nil, errors.New("A valid directory was not specified.")
			}
			return value.StringList(append([]string{".", ".."}, facts.Host{}.List(path)...)), nil
		}),
		"file.remove": withPath("", func(c *call, path string) (value.Value, error) {
			if !filepath.IsAbs(path) {
				return nil, fmt.Errorf("File path must be absolute: %s", path)
			}
			if !lexists(path) {
				return false, nil
			}
			return true, c.disk.Remove(c.ctx, path)
		}),
		"file.mkdir": with("dir_path user? group? mode?", func(c *call) (value.Value, error) {
			want, err := newTask(c.host, c.args).permissions("mode")
			if err == nil {
				_, _, err = c.disk.MakeDirs(c.ctx, c.env.ExpandHome(c.text("dir_path")), want.attributes())
			}
			return true, err
		}),
	}
}

func (c *call) stats(path string) (*value.Dict, error) {
	if c.unlessOff("follow_symlinks") && files.Exists(path) {
		path = files.RealPath(path)
	}
	info, err := files.Lstat(path)
	if err != nil {
		return nil, fmt.Errorf("Path not found: %s", path)
	}
	kind := map[uint32]string{
		unix.S_IFDIR: "dir", unix.S_IFREG: "file", unix.S_IFLNK: "link", unix.S_IFCHR: "char", unix.S_IFBLK: "block", unix.S_IFIFO: "pipe", unix.S_IFSOCK: "socket",
	}[uint32(info.Mode)&unix.S_IFMT] //nolint:unconvert // narrower on macOS
	return value.DictOf("inode", info.Ino, "uid", info.Uid, "gid", info.Gid, "group", c.groupName(int(info.Gid)), "user", c.userName(int(info.Uid)),
		"atime", files.Seconds(info.Atim), "mtime", files.Seconds(info.Mtim), "ctime", files.Seconds(info.Ctim),
		"size", info.Size, "mode", modeOf(info), "type", kind, "target", files.RealPath(path)), nil
}

// patternFlags reads "flags": a number, or names such as IGNORECASE.
func (a arguments) patternFlags() (flags pyre.Flags, _ error) {
	if !a.has("flags") {
		flags = pyre.Multiline
	} else if n, ok := value.AsInt(a.args.Get("flags")); ok {
		flags = pyre.Flags(n)
	} else {
		known := map[string]pyre.Flags{
			"IGNORECASE": pyre.IgnoreCase, "I": pyre.IgnoreCase, "MULTILINE": pyre.Multiline, "M": pyre.Multiline,
			"DOTALL": pyre.DotAll, "S": pyre.DotAll, "VERBOSE": pyre.Verbose, "X": pyre.Verbose, "ASCII": pyre.ASCII, "A": pyre.ASCII,
		}
		for _, name := range a.texts("flags") {
			flag, ok := known[strings.ToUpper(name)]
			if !ok {
				return 0, fmt.Errorf("Invalid re flag given: %s", name)
			}
			flags |= flag
		}
	}
	if a.flag("multiline") {
		flags |= pyre.Multiline
	}
	return flags, nil
}
