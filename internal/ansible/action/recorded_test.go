package action

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// Each case in testdata holds what ansible-core 2.17 returned for one task, and the files that it
// left. "@" stands for the case's own folder.
func TestAgreesWithAnsible(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.json")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		text, _ := files.Read(path, files.ReadLimit)
		cases, err := pyjson.Decode(text)
		if err != nil {
			t.Fatal(err)
		}
		for i, c := range cases.(*value.List).Items {
			t.Run(fmt.Sprintf("%s:%d", filepath.Base(path), i+2), func(t *testing.T) { replay(t, c.(*value.Dict)) })
		}
	}
}

func replay(t *testing.T, c *value.Dict) {
	dir, name := prepared(t, c.GetString("setup")), c.GetString("module")
	args, _ := pyjson.Decode(strings.ReplaceAll(pyjson.Show(c.Get("args"), 0), "@", dir))
	task := &localTask{args: args.(*value.Dict), dir: dir, check: isSet(c, "check"), diff: isSet(c, "diff")}
	result := stableResult(name, task.run(t, name), task.diff)
	backup := regexp.MustCompile(`\.\d+\.\d{4}-[\d@:-]+~`)
	for key, got := range map[string]*value.Dict{"result": result, "tree": treeOf(t, dir)} {
		text := strings.ReplaceAll(backup.ReplaceAllString(pyjson.Show(got, 0), ".BACKUP"), dir, "@")
		if want := pyjson.Show(c.Get(key), 0); text != want {
			t.Errorf("%s %s: %s\n got %s\nwant %s", name, value.Repr(c.Get("args")), key, text, want)
		}
	}
	if task.requests > 1 {
		t.Errorf("took %d round trips", task.requests)
	}
}

// stableResult drops what differs between runs, users and file systems, and what the runner adds.
func stableResult(name string, result *value.Dict, withDiff bool) *value.Dict {
	dropVolatile(result)
	for key, unwanted := range map[string]bool{
		"changed": !isSet(result, "changed"), "failed": !isSet(result, "failed"), "diff": !withDiff, "src": name == "copy" || name == "assemble",
	} {
		if unwanted {
			result.Delete(key)
		}
	}
	if found, ok := value.AsSlice(result.Get("files")); ok {
		var lines []string
		for _, item := range found {
			about := item.(*value.Dict)
			lines = append(lines, about.GetString("path")+" "+cmp.Or(about.GetString("checksum"), about.GetString("mode")))
		}
		slices.Sort(lines)
		result.Set("files", lines)
	}
	return result
}

func dropVolatile(d *value.Dict) {
	for key := range strings.FieldsSeq("uid gid owner group pw_name gr_name inode dev nlink atime mtime ctime blocks block_size device_type start end delta elapsed size secontext") {
		d.Delete(key)
	}
	for _, v := range d.All() {
		if child, ok := v.(*value.Dict); ok {
			dropVolatile(child)
		}
	}
}
