// Package config reads ansible.cfg and the ANSIBLE_ environment variables.
package config

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/keyvalue"
	"github.com/slipway-project/slipway/internal/ansible/release"
	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Config is the settings in force. It does not change once a run has started.
type Config struct {
	// File is the ansible.cfg that was read, if any.
	File string
	// Warnings are for the user, once there is somewhere to show them.
	Warnings []string
	entries  []Entry
	values   map[string]Resolved
	// chosen is set once the rules have been worked out, if no setting names them.
	chosen *release.Choice
}

// Resolved is a setting's value and where it came from.
type Resolved struct {
	Setting
	Value value.Value
	// Origin is "default", "env: NAME" or the file's path.
	Origin string
}

// Load reads file, or the first ansible.cfg in Ansible's search order if file is empty.
func Load(file string) (*Config, error) {
	c := &Config{File: file, values: map[string]Resolved{}}
	if file == "" {
		c.find()
	}
	if c.File != "" {
		data, err := bounded.ReadFile(c.File)
		if err != nil {
			return nil, fmt.Errorf("The provided configuration file is missing or not accessible: %w", err)
		}
		if extension := filepath.Ext(c.File); extension != ".cfg" && extension != ".ini" {
			return nil, diag.Errorf(diag.Pos{}, "Unsupported configuration file extension for %s", c.File).WithHint("its name must end in .cfg or .ini")
		}
		if c.entries, err = ParseINI(string(data), c.File, INIOptions{InlineComments: true}); err != nil {
			return nil, fmt.Errorf("Error reading config file (%s): %w", c.File, err)
		}
	}
	for _, setting := range Settings() {
		if err := c.resolve(setting); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Config) find() {
	var candidates []string
	if path := os.Getenv("ANSIBLE_CONFIG"); path != "" {
		candidates = append(candidates, ExpandPath(path, ""), ExpandPath(filepath.Join(path, "ansible.cfg"), ""))
	}
	local, skipped := ExpandPath("ansible.cfg", ""), false
	if info, err := os.Stat("."); err == nil && info.Mode()&0o002 == 0 {
		candidates = append(candidates, local)
	} else {
		skipped = datafile.IsFile(local)
	}
	candidates = append(candidates, ExpandPath("~/.ansible.cfg", ""), "/etc/ansible/ansible.cfg")
	if i := slices.IndexFunc(candidates, datafile.IsFile); i >= 0 {
		c.File = candidates[i]
	}
	if skipped && os.Getenv("ANSIBLE_CONFIG") == "" {
		c.Warnings = append(c.Warnings, fmt.Sprintf(
			"%s is in a world writable directory, so it is not read. Name it in ANSIBLE_CONFIG to use it.", local))
	}
}

// Entry returns a key of the file, for sections that the user names.
func (c *Config) Entry(section, key string) (Entry, bool) {
	for _, entry := range slices.Backward(c.entries) {
		if entry.Section == section && strings.EqualFold(entry.Key, key) {
			return entry, true
		}
	}
	return Entry{}, false
}

// Unknown returns a mistake for each key of the file that means nothing to Slipway or to Ansible.
func (c *Config) Unknown() (mistakes []error) {
	known := strings.Fields(inertKeys)
	for _, setting := range Settings() {
		for _, key := range setting.Keys() {
			known = append(known, key[1])
		}
	}
	for _, entry := range c.entries {
		if !slices.Contains(known, strings.ToLower(entry.Key)) && !strings.HasPrefix(entry.Section, "galaxy_server.") {
			mistakes = append(mistakes, diag.Errorf(entry.Pos, "Found unknown key '%s' in section '%s'", entry.Key, entry.Section).
				Suggesting(entry.Key, known))
		}
	}
	return mistakes
}

func (c *Config) resolve(s Setting) error {
	text, origin, base := s.Default, "default", ""
	var pos diag.Pos
	if home, ok := c.values["ANSIBLE_HOME"]; ok {
		text = strings.ReplaceAll(text, "~/.ansible/", value.Str(home.Value)+"/")
	}
	for _, key := range s.Keys() {
		if entry, ok := c.Entry(key[0], key[1]); ok {
			text, origin, base, pos = keyvalue.Unquote(entry.Value), c.File, filepath.Dir(c.File), entry.Pos
		}
	}
	for _, name := range s.Variables() {
		if v, ok := os.LookupEnv(name); ok && (v != "" || (s.Kind != Int && s.Name != "COMPAT")) {
			text, origin, base, pos = v, "env: "+name, "", diag.Pos{}
		}
	}
	return c.set(s, text, origin, base, pos)
}

func (c *Config) set(s Setting, text, origin, base string, pos diag.Pos) error {
	v, err := s.convert(text, base)
	if err != nil {
		return diag.Errorf(pos, "Invalid type for configuration option setting: %s (from %s): %s: %w", s.Name, origin, value.Repr(text), err).WithToken(text)
	}
	c.values[s.Name] = Resolved{s, v, origin}
	return nil
}

// DefaultValue is the setting's value when the user gives none.
func (s Setting) DefaultValue() value.Value {
	v, _ := s.convert(s.Default, "") // Load has converted every default
	return v
}

func (s Setting) convert(text, base string) (value.Value, error) {
	if len(s.Choices) > 0 && !slices.Contains(s.Choices, text) {
		return nil, fmt.Errorf("valid values are: %s", strings.Join(s.Choices, ", "))
	}
	switch {
	case s.Kind == Bool:
		return slices.Contains([]string{"y", "yes", "on", "1", "true", "t"}, strings.ToLower(strings.TrimSpace(text))), nil
	case s.Kind == List || s.Kind == PathSpec || s.Kind == PathList:
		return s.split(text, base), nil
	case text == "":
		return nil, nil
	case s.Kind == Int:
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return nil, errors.New("it is not a whole number")
		}
		return n, nil
	case s.Kind == Path:
		return ExpandPath(text, base), nil
	}
	return text, nil
}

func (s Setting) split(text, base string) *value.List {
	separator, list := ",", &value.List{}
	if s.Kind == PathSpec {
		separator = ":"
	}
	for item := range strings.SplitSeq(text, separator) {
		if item = keyvalue.Unquote(strings.TrimSpace(item)); item != "" && s.Kind == List {
			list.Append(item)
		} else if item != "" {
			list.Append(ExpandPath(item, base))
		}
	}
	return list
}

var variablePattern = regexp.MustCompile(`\$(\w+|\{[^}]*\})`)

// ExpandPath expands ~ and the $VARIABLES that are set, and makes path absolute from base or,
// without one, from the working folder.
func ExpandPath(path, base string) string {
	path = ExpandHome(variablePattern.ReplaceAllStringFunc(path, func(reference string) string {
		if v, ok := os.LookupEnv(strings.Trim(reference, "${}")); ok {
			return v
		}
		return reference
	}))
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// ExpandHome expands a leading ~ or ~user.
func ExpandHome(path string) string {
	if !strings.HasPrefix(path, "~") {
		return path
	}
	end := strings.IndexByte(path+"/", '/')
	if home, err := os.UserHomeDir(); end == 1 && err == nil {
		return home + path[end:]
	}
	if account, err := user.Lookup(path[1:end]); err == nil {
		return account.HomeDir + path[end:]
	}
	return path
}

// Find returns a setting by name.
func (c *Config) Find(name string) (Resolved, bool) {
	r, ok := c.values[name]
	return r, ok
}

// Override gives a setting the text of a command-line flag.
func (c *Config) Override(name, text string) error {
	return c.set(c.must(name).Setting, text, "command line", "", diag.Pos{})
}

func (c *Config) must(name string) Resolved {
	r, ok := c.values[name]
	if !ok {
		panic("config: undeclared setting " + name)
	}
	return r
}

// Value returns a declared setting's value, which is nil if it has none.
func (c *Config) Value(name string) value.Value { return c.must(name).Value }

// IsSet reports whether the user gave the setting.
func (c *Config) IsSet(name string) bool { return c.must(name).Origin != "default" }

// String returns a setting as text, which is empty if it has no value.
func (c *Config) String(name string) string {
	s, _ := c.Value(name).(string)
	return s
}

// Bool returns a Bool setting.
func (c *Config) Bool(name string) bool { return c.Value(name) == true }

// Int returns an Int setting, which is 0 if it has no value.
func (c *Config) Int(name string) int {
	n, _ := c.Value(name).(int64)
	return int(n)
}

// List returns a List, PathSpec or PathList setting.
func (c *Config) List(name string) []string {
	items, _ := value.AsSlice(c.Value(name))
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = value.Str(item)
	}
	return list
}
