package packages

import (
	"fmt"
	"slices"
	"strings"
)

// RepoFile is a .repo file of dnf or zypper, without its comments.
type RepoFile []RepoSection

// RepoSection is one repository.
type RepoSection struct {
	ID       string
	Settings []RepoSetting
}

// RepoSetting has a lower-case key. A value may have several lines.
type RepoSetting struct{ Key, Value string }

// Get returns a setting.
func (s RepoSection) Get(key string) (string, bool) {
	if i := slices.IndexFunc(s.Settings, func(s RepoSetting) bool { return s.Key == key }); i >= 0 {
		return s.Settings[i].Value, true
	}
	return "", false
}

// ParseRepoFile reads text. The name is for errors.
func ParseRepoFile(name, text string) (file RepoFile, err error) {
	var last *RepoSetting
	var lastIndent int
	for i, raw := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line := strings.TrimSpace(raw)
		indent, separator := strings.Index(raw, line), strings.IndexAny(line, "=:")
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case last != nil && indent > lastIndent:
			last.Value += "\n" + line
		case line[0] == '[' && strings.Contains(line, "]"):
			file, last = append(file, RepoSection{ID: line[1:strings.LastIndexByte(line, ']')]}), nil
		case file == nil || separator < 1:
			return nil, fmt.Errorf("%s:%d: expected a [repository], or a key = value under one", name, i+1)
		default:
			section := &file[len(file)-1]
			section.Settings = append(section.Settings, RepoSetting{strings.ToLower(strings.TrimSpace(line[:separator])), strings.TrimSpace(line[separator+1:])})
			last, lastIndent = &section.Settings[len(section.Settings)-1], indent
		}
	}
	return file, nil
}

// Without returns a copy that lacks a repository.
func (f RepoFile) Without(id string) RepoFile {
	return slices.DeleteFunc(slices.Clone(f), func(s RepoSection) bool { return s.ID == id })
}

func (f RepoFile) String() string {
	var text strings.Builder
	for _, section := range f {
		text.WriteString("[" + section.ID + "]\n")
		for _, s := range section.Settings {
			text.WriteString(s.Key + " = " + strings.ReplaceAll(s.Value, "\n", "\n\t") + "\n")
		}
		text.WriteString("\n")
	}
	return text.String()
}
