package functions

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// fileFunctions work on the names of files, and on the files below the roots.
func fileFunctions() table {
	files := func(l render.Listing) []string { return l.Files }
	folders := func(l render.Listing) []string { return l.Folders }
	both := func(l render.Listing) []string { return slices.Concat(l.Files, l.Folders) }
	return table{
		"file.basename": unary("path", func(name string) (value.Value, error) { return name[strings.LastIndexByte(name, '/')+1:], nil }),
		"file.dirname":  unary("path", func(name string) (value.Value, error) { return dirname(name), nil }),
		"file.normpath": unary("path", normalPath), "file.join": unary("*", joinPaths),
		"cp.list_master": list(files), "cp.list_master_dirs": list(folders),
		"cp.list_states":      list(func(l render.Listing) []string { return l.States }),
		"cp.get_file_str":     fileText,
		"slsutil.file_exists": exists(files), "slsutil.dir_exists": exists(folders), "slsutil.path_exists": exists(both),
		"slsutil.findup": func(c *call) (value.Value, error) { return findUp(c, both) },
	}
}

func dirname(name string) string {
	head := name[:strings.LastIndexByte(name, '/')+1]
	return cmp.Or(strings.TrimRight(head, "/"), head)
}

func normalPath(name string) (value.Value, error) {
	if strings.HasPrefix(name, "//") && !strings.HasPrefix(name, "///") {
		return "/" + path.Clean(name), nil // POSIX leaves the meaning of two slashes open
	}
	return path.Clean(name), nil
}

func joinPaths(parts []value.Value) (value.Value, error) {
	joined := ""
	for _, part := range parts {
		name, isText := value.AsString(part)
		switch {
		case !isText:
			return nil, value.Errorf("TypeError", "join() argument must be str, not '%s'", value.TypeName(part))
		case strings.HasPrefix(name, "/"):
			joined = name
		case joined == "" || strings.HasSuffix(joined, "/"):
			joined += name
		default:
			joined += "/" + name
		}
	}
	return joined, nil
}

func (c *call) env(given string) string {
	return cmp.Or(given, c.minion.Options().GetString("saltenv"), salt.BaseEnv)
}

func list(kind func(render.Listing) []string) function {
	return func(c *call) (value.Value, error) {
		var env, prefix string
		err := c.bind("saltenv?? prefix?", &env, &prefix)
		names := slices.Clone(kind(c.renderer.List(c.minion.Files(), c.env(env))))
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, strings.Trim(prefix, "/")) }), err
	}
}

func exists(kind func(render.Listing) []string) function {
	return func(c *call) (value.Value, error) {
		name, env := "", salt.BaseEnv
		err := c.bind("path saltenv?", &name, &env)
		return slices.Contains(kind(c.renderer.List(c.minion.Files(), env)), name), err
	}
}

func findUp(c *call, kind func(render.Listing) []string) (value.Value, error) {
	var wanted value.Value
	var start value.Value
	env := salt.BaseEnv
	if err := c.bind("startpath filenames saltenv?", &start, &wanted, &env); err != nil {
		return nil, err
	}
	all := kind(c.renderer.List(c.minion.Files(), env))
	folder, _ := value.AsString(start)
	if folder != "" && !slices.Contains(all, path.Clean(folder)) {
		return nil, value.Errorf("SaltInvocationError", "Starting path not found in the state tree: %s", path.Clean(folder))
	}
	names, isList := value.AsSlice(wanted)
	if !isList {
		names = []value.Value{wanted}
	}
	for folder = path.Clean(folder); ; folder = path.Dir(folder) {
		for _, name := range names {
			if candidate := path.Join(folder, value.Str(name)); slices.Contains(all, candidate) {
				return candidate, nil
			}
		}
		if folder == "." {
			return nil, failure("File pattern(s) not found in path ancestry")
		}
	}
}

// fileText gives False for a file that is not there.
func fileText(c *call) (value.Value, error) {
	var address, env string
	if err := c.bind("path saltenv??", &address, &env); err != nil {
		return nil, err
	} else if !strings.HasPrefix(address, "salt://") {
		if !path.IsAbs(address) {
			return nil, failure("%s only reads salt:// URLs and the host's own files", c.Function)
		}
		result, err := c.minion.Call(c.ctx, salt.Call{Function: "file.read", Args: []value.Value{address}})
		return result.Value, err
	}
	file, err := render.Find(c.minion.Files(), c.env(env), address)
	if err != nil {
		return false, nil
	}
	text, err := c.renderer.Read(file)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), err
}
