package filters

import (
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// pathFilters returns Python's os.path. Those that look at files look at the controller's.
func pathFilters() table {
	return table{
		"basename": onString(func(s string) string { return s[strings.LastIndexByte(s, '/')+1:] }),
		"dirname":  onString(func(s string) string { return headOf(s, "/") }),
		"normpath": onString(normalize), "splitext": onString(splitExtension), "realpath": onString(realPath),
		"expanduser": onString(expandUser), "expandvars": onString(expandVariables), "fileglob": onString(globFiles),
		"relpath": relativePath, "path_join": unary(joinPaths), "commonpath": unary(commonPath),
		"win_splitdrive": onString(func(s string) value.Tuple {
			drive, rest := splitDrive(s)
			return value.Tuple{drive, rest}
		}),
		"win_basename": onString(func(s string) string {
			_, rest := splitDrive(s)
			return rest[strings.LastIndexAny(rest, `\/`)+1:]
		}),
		"win_dirname": onString(func(s string) string {
			drive, rest := splitDrive(s)
			if trimmed := strings.TrimRight(headOf(rest, `\/`), `\/`); trimmed != "" || strings.IndexAny(rest, `\/`) != 0 {
				return drive + trimmed
			}
			return drive + rest[:1]
		}),
	}
}

func headOf(s, separators string) string {
	head := s[:strings.LastIndexAny(s, separators)+1]
	if trimmed := strings.TrimRight(head, separators); trimmed != "" {
		return trimmed
	}
	return head
}

func splitDrive(s string) (drive, rest string) {
	slashed := strings.ReplaceAll(s, `\`, "/")
	if chars := value.Chars(s); len(chars) > 1 && chars[1] == ":" && slashed[0] != '/' {
		return s[:len(chars[0])+1], s[len(chars[0])+1:]
	} else if !strings.HasPrefix(slashed, "//") {
		return "", s
	}
	parts := 4 // two that are empty, the server and the share
	if strings.HasPrefix(strings.ToUpper(slashed), "//?/UNC/") {
		parts += 2
	}
	pieces := strings.Split(slashed, "/")
	end := len(strings.Join(pieces[:min(parts, len(pieces))], "/"))
	return s[:end], s[end:]
}

// normalize is path.Clean, except that POSIX lets exactly two leading slashes mean something.
func normalize(s string) string {
	if strings.HasPrefix(s, "//") && !strings.HasPrefix(s, "///") {
		return "/" + path.Clean(s)
	}
	return path.Clean(s)
}

func splitExtension(s string) value.Tuple {
	name := strings.TrimLeft(s[strings.LastIndexByte(s, '/')+1:], ".")
	extension := path.Ext(name)
	return value.Tuple{strings.TrimSuffix(s, extension), extension}
}

// realPath follows links as far as they exist.
func realPath(s string) string {
	const maxLinks = 255
	resolved, pending := "/", strings.Split(s, "/")
	if directory, err := syscall.Getwd(); err == nil && !path.IsAbs(s) {
		resolved = directory
	}
	for followed := 0; len(pending) > 0; {
		next := path.Join(resolved, pending[0])
		pending = pending[1:]
		target, err := os.Readlink(next)
		if err != nil || followed == maxLinks {
			resolved = next
			continue
		}
		if pending, followed = append(strings.Split(target, "/"), pending...), followed+1; path.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved
}

func expandUser(s string) string {
	first, _, _ := strings.Cut(s, "/")
	name, ok := strings.CutPrefix(first, "~")
	if !ok {
		return s
	}
	home, known := os.LookupEnv("HOME")
	if name != "" || !known {
		account, err := user.Current()
		if name != "" {
			account, err = user.Lookup(name)
		}
		if err != nil {
			return s
		}
		home = account.HomeDir
	}
	if expanded := strings.TrimRight(home, "/") + s[len(first):]; expanded != "" {
		return expanded
	}
	return "/"
}

// expandVariables leaves $NAME and ${NAME} alone where the environment has no such name.
func expandVariables(s string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(s, "$")
		if out.WriteString(before); !found {
			return out.String()
		}
		s = strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
		name := rest[:len(rest)-len(s)]
		if end := strings.IndexByte(rest, '}'); end > 0 && rest[0] == '{' {
			name, s = rest[1:end], rest[end+1:]
		}
		if setting, ok := os.LookupEnv(name); ok {
			out.WriteString(setting)
		} else {
			out.WriteString("$" + rest[:len(rest)-len(s)])
		}
	}
}

func globFiles(pattern string) *value.List {
	matches := []string{""}
	for i, part := range strings.Split(pattern, "/") {
		var longer []string
		for _, match := range matches {
			if i > 0 {
				match += "/"
			}
			if !strings.ContainsAny(part, "*?[") {
				longer = append(longer, match+part)
				continue
			}
			entries, _ := os.ReadDir(match + ".") // what cannot be read matches nothing
			for _, entry := range entries {
				if pyre.Glob(part, entry.Name()) && (entry.Name()[0] != '.' || part[0] == '.') {
					longer = append(longer, match+entry.Name())
				}
			}
		}
		matches = longer
	}
	return value.StringList(slices.DeleteFunc(matches, func(s string) bool { return !hasMode(os.Stat, fs.FileMode.IsRegular)(s) }))
}

func relativePath(c *jinja.Call) (value.Value, error) {
	target, start := "", "."
	if err := c.Unpack("path start??", &target, &start); err != nil {
		return nil, err
	} else if target == "" {
		return nil, filterError("no path specified")
	}
	target, err := filepath.Abs(target)
	if err == nil {
		start, err = filepath.Abs(start)
	}
	if err != nil {
		return nil, err
	}
	return filepath.Rel(start, target)
}

func pathList(filter, expected string, v value.Value) ([]string, error) {
	items, ok := value.AsSlice(v)
	if !ok || len(items) == 0 {
		return nil, typeError("|%s expects %s, got %s instead.", filter, expected, class(v))
	}
	paths := make([]string, len(items))
	for i, item := range items {
		if err := value.Defined(item); err != nil {
			return nil, err
		} else if paths[i], ok = value.AsString(item); !ok {
			return nil, typeError("%s() argument must be str, not '%s'", filter, value.TypeName(item))
		}
	}
	return paths, nil
}

func joinPaths(v value.Value) (value.Value, error) {
	if s, ok := value.AsString(v); ok {
		return s, nil
	}
	parts, err := pathList("path_join", "string or sequence", v)
	joined := ""
	for _, part := range parts {
		if path.IsAbs(part) {
			joined = ""
		} else if joined != "" && !strings.HasSuffix(joined, "/") {
			joined += "/"
		}
		joined += part
	}
	return joined, err
}

func commonPath(v value.Value) (value.Value, error) {
	paths, err := pathList("commonpath", "sequence", v)
	if err != nil {
		return nil, err
	}
	var common []string
	for i, p := range paths {
		if path.IsAbs(p) != path.IsAbs(paths[0]) {
			return nil, filterError("Can't mix absolute and relative paths")
		}
		parts := slices.DeleteFunc(strings.Split(p, "/"), func(part string) bool { return part == "" || part == "." })
		shared := 0
		for shared < len(parts) && (i == 0 || shared < len(common) && common[shared] == parts[shared]) {
			shared++
		}
		common = parts[:shared]
	}
	if path.IsAbs(paths[0]) {
		return "/" + strings.Join(common, "/"), nil
	}
	return strings.Join(common, "/"), nil
}

func hasMode(stat func(string) (fs.FileInfo, error), holds func(fs.FileMode) bool) func(string) bool {
	return func(name string) bool {
		info, err := stat(name)
		return err == nil && holds(info.Mode())
	}
}

func fileTests() table {
	anyMode := func(fs.FileMode) bool { return true }
	tests := table{
		"directory": onString(hasMode(os.Stat, fs.FileMode.IsDir)),
		"file":      onString(hasMode(os.Stat, fs.FileMode.IsRegular)),
		"link":      onString(hasMode(os.Lstat, func(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 })),
		"exists":    onString(hasMode(os.Stat, anyMode)), "link_exists": onString(hasMode(os.Lstat, anyMode)),
		"abs": onString(path.IsAbs), "mount": onString(isMount), "same_file": sameFile,
	}
	for _, name := range []string{"file", "link", "abs", "mount", "same_file"} {
		tests["is_"+name] = tests[name]
	}
	tests["is_dir"] = tests["directory"]
	return tests
}

func isMount(name string) bool {
	info, err := os.Lstat(name)
	if err != nil || !info.IsDir() {
		return false
	}
	parent, err := os.Lstat(name + "/..")
	return err == nil && (os.SameFile(info, parent) || info.Sys().(*syscall.Stat_t).Dev != parent.Sys().(*syscall.Stat_t).Dev)
}

func sameFile(c *jinja.Call) (value.Value, error) {
	var first, second string
	if err := c.Unpack("f1 f2", &first, &second); err != nil {
		return nil, err
	}
	a, err := os.Stat(first)
	if err != nil {
		return nil, filterError("%v", err)
	}
	b, err := os.Stat(second)
	if err != nil {
		return nil, filterError("%v", err)
	}
	return os.SameFile(a, b), nil
}
