package kmod

import (
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
)

// Boot is the configuration of the modules that are loaded at boot. Lines are retired by making
// them comments.
type Boot struct {
	Disk *files.Editor
	// Etc is the folder that holds modules-load.d and modprobe.d.
	Etc string
}

// mention is a file with lines about a module.
type mention struct {
	path, retired string
	captures      []string
}

func mentions(dir, pattern string) (found []mention, err error) {
	entries, err := os.ReadDir(dir)
	if files.IsMissing(err) {
		return nil, nil
	}
	re := regexp.MustCompile(`(?m)^` + pattern + ` *(?:[#;].*)?\r?$`)
	for _, entry := range entries {
		m := mention{path: dir + "/" + entry.Name()}
		if info, _ := files.Stat(m.path); !info.IsRegular() {
			continue
		}
		text, err := files.ReadSettings(m.path)
		if err != nil {
			return nil, err
		}
		for _, match := range re.FindAllStringSubmatch(text, -1) {
			m.captures = append(m.captures, match[1])
		}
		if m.captures != nil {
			m.retired = re.ReplaceAllString(text, "#$0")
			found = append(found, m)
		}
	}
	return found, err
}

func (b Boot) read(name string) (loads, options []mention, err error) {
	if loads, err = mentions(b.Etc+"/modules-load.d", ` *(`+regexp.QuoteMeta(name)+`)`); err == nil {
		options, err = mentions(b.Etc+"/modprobe.d", `options `+regexp.QuoteMeta(name)+` (\w+=\S+)`)
	}
	return loads, options, err
}

func (b Boot) retire(ctx context.Context, found []mention) error {
	for _, m := range found {
		if err := b.Disk.WriteSettings(ctx, m.path, m.retired); err != nil {
			return err
		}
	}
	return nil
}

// Add makes a module load at boot, with exactly these parameters.
func (b Boot) Add(ctx context.Context, name string, parameters []string) (changed bool, err error) {
	loads, options, err := b.read(name)
	if err == nil && loads == nil {
		err = b.Disk.WriteSettings(ctx, b.Etc+"/modules-load.d/"+name+".conf", name+"\n")
	}
	have, want := map[string]bool{}, map[string]bool{}
	for _, m := range options {
		for _, parameter := range m.captures {
			have[parameter] = true
		}
	}
	var lines []string
	for _, parameter := range parameters {
		want[parameter], lines = true, append(lines, "options "+name+" "+parameter)
	}
	if err != nil || maps.Equal(have, want) {
		return loads == nil, err
	}
	if err := b.retire(ctx, options); err != nil {
		return true, err
	}
	return true, b.Disk.WriteSettings(ctx, b.Etc+"/modprobe.d/"+name+".conf", strings.Join(lines, "\n")+"\n")
}

// Remove stops a module from loading at boot, and drops its parameters.
func (b Boot) Remove(ctx context.Context, name string) (changed bool, err error) {
	loads, options, err := b.read(name)
	if err != nil {
		return false, err
	}
	found := slices.Concat(loads, options)
	return len(found) > 0, b.retire(ctx, found)
}
