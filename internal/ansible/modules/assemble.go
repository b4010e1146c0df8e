package modules

import (
	"crypto/md5"
	"crypto/sha1"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func assembleModule() *module.Module {
	return define(module.Spec{
		Name: "assemble", Summary: "Join the files of a folder, in order of name, into one file.", CheckMode: true,
		Traits: trait.FileEdit,
		Options: FileOptions([]module.Option{
			{Name: "src", Type: module.Path, Doc: "The folder of fragments."},
			{Name: "dest", Type: module.Path, Doc: "The file to write."},
			{Name: "remote_src", Type: module.Bool, Default: true, Doc: "Find `src` on the host, not on the controller."},
			{Name: "delimiter", Doc: "A line to put between fragments; backslash escapes are read."},
			{Name: "regexp", Doc: "Use only the fragments in whose name this is found."},
			{Name: "ignore_hidden", Type: module.Bool, Default: false, Doc: "Leave out names that start with a dot."},
			{Name: "follow", Type: module.Bool, Default: false, Doc: "If `dest` is a link, write to what it leads to instead of replacing it."},
			backupOption(), validateOption(), DecryptOption(),
		}...),
	}, describing(runAssemble))
}

// Assemble joins the fragments in dir as assemble's bound arguments say. Both the controller and
// the host do this, each with its own way to read a file.
func Assemble(dir string, args *value.Dict, read func(path string) (string, error)) (string, error) {
	if !files.Exists(dir) {
		return "", fmt.Errorf("Source (%s) does not exist", dir)
	} else if !files.IsDir(dir) {
		return "", fmt.Errorf("Source (%s) is not a directory", dir)
	}
	wanted, err := pyre.Compile(args.GetString("regexp"), 0)
	if err != nil {
		return "", fmt.Errorf(`Invalid Regexp (%w) in "%s"`, err, args.GetString("regexp"))
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	var fragments []string
	for _, item := range entries {
		path := files.Join(dir, item.Name())
		match, err := wanted.Search(item.Name())
		if err != nil {
			return "", err
		}
		if info, _ := files.Stat(path); match == nil || !info.IsRegular() || (item.Name()[0] == '.' && args.Get("ignore_hidden") == true) {
			continue
		}
		text, err := read(path)
		if err != nil {
			return "", err
		}
		fragments = append(fragments, text)
	}
	for i := range len(fragments) - 1 {
		fragments[i] = withNewline(fragments[i])
	}
	delimiter := unescape(args.GetString("delimiter"))
	if delimiter != "" && args.Get("remote_src") == false {
		delimiter += "\n" // on the controller, Ansible adds one even to a delimiter that has it
	} else if delimiter != "" {
		delimiter = withNewline(delimiter)
	}
	return strings.Join(fragments, delimiter), nil
}

// unescape reads the backslash escapes of a Python bytes literal, and keeps unknown ones.
func unescape(s string) string {
	var out []byte
	for s != "" {
		if r, wide, rest, err := strconv.UnquoteChar(s, '"'); s[0] == '\\' && err == nil && !wide {
			out, s = append(out, byte(r)), rest
		} else {
			out, s = append(out, s[0]), s[1:]
		}
	}
	return string(out)
}

func runAssemble(t *task) (*value.Dict, error) {
	text, err := Assemble(t.at(t.Str("src")), t.Args, func(path string) (string, error) { return files.Read(path, files.ReadLimit) })
	if err != nil {
		return nil, err
	}
	want, err := t.attributes()
	if err != nil {
		return nil, err
	}
	dest, sum := t.at(t.Str("dest")), fmt.Sprintf("%x", sha1.Sum([]byte(text)))
	if t.Bool("follow") {
		dest = files.RealPath(dest)
	}
	result := value.DictOf("src", t.Str("src"), "dest", t.Str("dest"), "checksum", sum, "md5sum", fmt.Sprintf("%x", md5.Sum([]byte(text))), "msg", "OK")
	if files.HasContents(files.RealPath(dest), int64(len(text)), sum) {
		changes, err := t.setAttributes(dest, want)
		result.Set("changed", len(changes) > 0)
		return result, err
	}
	done, err := t.disk.Replace(t.ctx, dest, t.replacement(want, files.FromText(text)))
	if err != nil {
		return nil, err
	}
	if t.validation != nil {
		result.Set("validation", value.DictOf("rc", t.validation.Code, "stdout", t.validation.Stdout, "stderr", t.validation.Stderr))
	}
	if done.Backup != "" {
		result.Set("backup_file", done.Backup)
	}
	result.Set("changed", true)
	return result, nil
}
