package minion

import (
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// iniFile is a file in the form that Salt's ini states write, which is not that of Ansible's ini_file.
// Its first section has no name.
type iniFile struct {
	separator string
	sections  []*iniSection
}

type iniSection struct {
	name    string
	entries []iniEntry
}

// iniEntry is an option, or without a key any other line.
type iniEntry struct{ key, text string }

func parseINI(text, separator string) *iniFile {
	f := &iniFile{separator: separator, sections: []*iniSection{{}}}
	heading, section, indent := regexp.MustCompile(`^\s*\[(.+?)\]\s*$`), f.sections[0], 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		words := strings.TrimLeft(line, " \t")
		key, setting, isOption := f.split(words)
		last := len(section.entries) - 1
		switch name := heading.FindStringSubmatch(line); {
		case name != nil:
			section.trim()
			section, indent = &iniSection{name: name[1]}, 0
			f.sections = append(f.sections, section)
		case words == "" || words[0] == '#' || words[0] == ';':
			section.entries = append(section.entries, iniEntry{text: line})
		case len(line)-len(words) > indent && last >= 0 && section.entries[last].key != "":
			section.entries[last].text += "\n" + line
		case isOption:
			section.entries, indent = append(section.entries, iniEntry{key, setting}), len(line)-len(words)
		default:
			section.entries = append(section.entries, iniEntry{text: line})
		}
	}
	section.trim()
	return f
}

func (f *iniFile) split(line string) (key, setting string, isOption bool) {
	key, setting, isOption = strings.Cut(strings.TrimLeft(line, " \t"), f.separator)
	key = strings.TrimSpace(key)
	return key, strings.TrimLeft(setting, " \t"), isOption && key != ""
}

// trim drops the empty lines at both ends.
func (s *iniSection) trim() {
	isEmpty := func(e iniEntry) bool { return e.key == "" && strings.TrimSpace(e.text) == "" }
	for len(s.entries) > 0 && isEmpty(s.entries[0]) {
		s.entries = s.entries[1:]
	}
	for len(s.entries) > 0 && isEmpty(s.entries[len(s.entries)-1]) {
		s.entries = s.entries[:len(s.entries)-1]
	}
}

func (f *iniFile) String() string {
	var text strings.Builder
	equals := pick(f.separator == " ", " ", " "+f.separator+" ")
	for _, section := range f.sections {
		if section.name != "" {
			text.WriteString(pick(text.Len() == 0, "", "\n") + "[" + section.name + "]\n")
		}
		for _, entry := range section.entries {
			text.WriteString(pick(entry.key == "", "", entry.key+equals) + entry.text + "\n")
		}
	}
	return text.String()
}

// options returns a section's options, or nil if there is no such section. The last of a key wins.
func (f *iniFile) options(name string) (options *value.Dict) {
	for _, section := range f.sections {
		if section.name != name {
			continue
		}
		options = options.Copy()
		for _, entry := range section.entries {
			if entry.key != "" {
				options.Set(entry.key, entry.text)
			}
		}
	}
	return options
}

// section returns the last section of a name, which it adds if there is none.
func (f *iniFile) section(name string) *iniSection {
	for _, section := range slices.Backward(f.sections) {
		if section.name == name {
			return section
		}
	}
	f.sections = append(f.sections, &iniSection{name: name})
	return f.sections[len(f.sections)-1]
}

// set puts an option where it is, or else in place of a comment that has it, or else at the end.
func (f *iniFile) set(name, key, setting string) {
	section := f.section(name)
	at := slices.IndexFunc(section.entries, func(e iniEntry) bool { return e.key == key })
	if at < 0 {
		at = slices.IndexFunc(section.entries, func(e iniEntry) bool {
			commented, _, isOption := f.split(strings.TrimLeft(e.text, "#"))
			return e.key == "" && isOption && commented == key
		})
		if at >= 0 {
			section.entries[at].key = key
		}
	}
	f.remove(name, key)
	section.entries = slices.Insert(section.entries, pick(at < 0, len(section.entries), at), iniEntry{key, setting})
}

func (f *iniFile) remove(name, key string) {
	for _, section := range f.sections {
		if section.name == name {
			section.entries = slices.DeleteFunc(section.entries, func(e iniEntry) bool { return e.key == key })
		}
	}
}
