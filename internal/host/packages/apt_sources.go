package packages

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

// sourceLine is a line of a sources list. One that is no source keeps its text in source.
type sourceLine struct {
	source, comment   string
	isSource, enabled bool
}

func parseSourceLine(text string) sourceLine {
	text, disabled := strings.CutPrefix(strings.TrimSpace(text), "#")
	line := sourceLine{enabled: !disabled}
	if before, comment, _ := strings.Cut(text, "#"); before != "" {
		text, line.comment = before, strings.TrimSpace(comment)
	}
	line.source = strings.TrimSpace(text)
	if words := strings.Fields(text); len(words) > 0 && (words[0] == "deb" || words[0] == "deb-src") {
		line.source, line.isSource = strings.Join(words, " "), true
	}
	return line
}

func (l sourceLine) String() string {
	return strings.Join(slices.Concat(when(!l.enabled, "# "), []string{l.source}, when(l.comment != "", " # ", l.comment)), "") + "\n"
}

// ParseSource returns a one-line source with even spacing, and without its comment.
func ParseSource(text string) (string, error) {
	line := parseSourceLine(text)
	if !line.isSource || !line.enabled || len(strings.Fields(line.source)) < 2 || strings.Contains(strings.TrimSpace(text), "\n") {
		return "", fmt.Errorf("Invalid repository string: %s", line.source)
	}
	return line.source, nil
}

// Sources are apt's lists in the one-line format.
type Sources struct {
	// Dir is the folder of the lists other than the main one.
	Dir    string
	byPath map[string][]sourceLine
	onDisk map[string]string
}

// Sources reads the lists.
func (a *Apt) Sources(ctx context.Context) (*Sources, error) {
	text, err := a.query(ctx, "apt-config", "shell", "main", "Dir::Etc::sourcelist/f", "dir", "Dir::Etc::sourceparts/d")
	if err != nil {
		return nil, err
	}
	words, err := shellwords.Split(text)
	if err != nil || len(words) != 2 {
		return nil, fmt.Errorf("apt-config did not say where the sources are: %q", text)
	}
	return readSources(strings.TrimPrefix(words[0], "main="), filepath.Clean(strings.TrimPrefix(words[1], "dir=")))
}

func readSources(main, dir string) (*Sources, error) {
	s := &Sources{Dir: dir, byPath: map[string][]sourceLine{}, onDisk: map[string]string{}}
	for _, path := range append(files.Glob("/", dir+"/*.list"), main) {
		if err := s.load(path); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Sources) load(path string) error {
	text, err := files.Read(path, files.ReadLimit)
	if files.IsMissing(err) {
		return nil
	}
	s.onDisk[path] = text
	for line := range strings.Lines(text) {
		s.byPath[path] = append(s.byPath[path], parseSourceLine(line))
	}
	return err
}

// Has reports whether a source is enabled.
func (s *Sources) Has(source string) bool {
	for _, list := range s.byPath {
		if slices.ContainsFunc(list, func(l sourceLine) bool { return l.enabled && l.source == source }) {
			return true
		}
	}
	return false
}

// Add enables a source wherever it is. If it is nowhere, Add appends it to path and returns true.
func (s *Sources) Add(source, path string) (appended bool, err error) {
	for _, list := range s.byPath {
		for i := range list {
			list[i].enabled = list[i].enabled || list[i].source == source
		}
	}
	if s.Has(source) {
		return false, nil
	}
	if _, loaded := s.onDisk[path]; !loaded {
		if err = s.load(path); err != nil || s.Has(source) {
			return false, err
		}
	}
	s.byPath[path] = append(s.byPath[path], sourceLine{source: source, isSource: true, enabled: true})
	return true, nil
}

// Remove drops a source wherever it is enabled.
func (s *Sources) Remove(source string) {
	for path, list := range s.byPath {
		s.byPath[path] = slices.DeleteFunc(list, func(l sourceLine) bool { return l.enabled && l.source == source })
	}
}

// Texts returns what Save would write to each list that has lines.
func (s *Sources) Texts() map[string]string {
	texts := map[string]string{}
	for path, list := range s.byPath {
		for _, line := range list {
			texts[path] += line.String()
		}
	}
	return texts
}

// Save writes the lists, and deletes the empty ones.
func (s *Sources) Save(ctx context.Context) error { return s.write(ctx, s.onDisk, s.Texts()) }

// Revert undoes Save, even if the task has been cancelled.
func (s *Sources) Revert(ctx context.Context) error {
	return s.write(context.WithoutCancel(ctx), s.Texts(), s.onDisk)
}

func (s *Sources) write(ctx context.Context, from, to map[string]string) (err error) {
	var disk files.Editor
	for _, path := range slices.Sorted(maps.Keys(to)) {
		if old, existed := from[path]; !existed || old != to[path] {
			if _, _, err = disk.MakeDirs(ctx, filepath.Dir(path), files.Attributes{}); err == nil {
				_, err = disk.Replace(ctx, files.RealPath(path), files.Replacement{Write: files.FromText(to[path])})
			}
			if err != nil {
				return err
			}
		}
	}
	for path := range from {
		if _, kept := to[path]; !kept && files.Exists(path) {
			err = errors.Join(err, disk.Remove(ctx, path))
		}
	}
	return err
}
