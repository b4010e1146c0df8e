package lookup

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	iniOptions = "type file section re encoding default case_sensitive allow_no_value allow_none interpolation"
	csvOptions = "col keycol default delimiter file encoding"
)

func (c *call) readTable(fallback string) (string, error) {
	data, err := c.read(c.text("file", fallback))
	if errors.Is(err, fs.ErrNotExist) {
		return "", diag.Errorf(diag.Pos{}, "Invalid filename: No such file or directory: %w", errors.Unwrap(err))
	} else if err != nil {
		return "", err
	}
	text, err := jinja.Decode(value.Bytes(data), c.text("encoding", "utf-8"), "strict")
	return strings.TrimPrefix(text, "\ufeff"), err
}

func ini(c *call) ([]value.Value, error) {
	return c.gather(func(term string) ([]value.Value, error) {
		key, inline, err := splitINITerm(term)
		if err != nil {
			return nil, err
		}
		c.options = c.options.Copy()
		c.options.Update(inline) // they hold for the later terms too
		section, err := c.iniSection()
		if err != nil {
			return nil, err
		}
		return c.iniValues(section, key)
	})
}

// splitINITerm parts a term such as "user name section=db default=no one" into its key and its options.
// Quotes mean nothing: each value runs up to the next word that names an option.
func splitINITerm(term string) (key string, options *value.Dict, err error) {
	options = &value.Dict{}
	if !strings.ContainsAny(strings.TrimSpace(term), "= ") {
		return term, options, nil
	}
	var keyWords []string
	var option string
	for word := range strings.FieldsSeq(term) {
		name, text, isOption := strings.Cut(word, "=")
		switch {
		case isOption && strings.Contains(text, "="):
			return "", nil, fmt.Errorf("Could not use '%s': an option inside the term cannot have '=' in its value", word)
		case isOption:
			option = name
			options.Set(option, text)
		case option != "":
			options.Set(option, options.GetString(option)+" "+word)
		default:
			keyWords = append(keyWords, word)
		}
	}
	if err := checkOptions(options, iniOptions); err != nil {
		return "", nil, err
	}
	if keyWords == nil {
		return "", nil, fmt.Errorf("No key to lookup was provided as first term with in string inline options: %s", term)
	}
	return strings.Join(keyWords, " "), options, nil
}

// iniSection returns the keys of the section that the call names, over those of [DEFAULT].
func (c *call) iniSection() (*value.Dict, error) {
	text, err := c.readTable("ansible.ini")
	if err != nil {
		return nil, err
	}
	name, file := c.text("section", "global"), c.text("file", "ansible.ini")
	if c.text("type", "ini") == "properties" {
		name, text = "java_properties", "[java_properties]\n"+text
	}
	entries, err := config.ParseINI(text, file, config.INIOptions{BareKeys: c.flag("allow_no_value", c.flag("allow_none", false))})
	if err != nil {
		return nil, err
	}
	if !strings.Contains(text, "["+name+"]") {
		return nil, fmt.Errorf("No section '%s' in %s", name, file)
	}
	sections := map[string]*value.Dict{"DEFAULT": {}, name: {}}
	for _, entry := range entries {
		key, section := c.iniKey(entry.Key), sections[entry.Section]
		if section.Has(key) {
			return nil, fmt.Errorf("Duplicate option in '%s': option '%s' in section '%s' already exists", file, key, entry.Section)
		} else if section != nil && entry.Bare {
			section.Set(key, nil)
		} else if section != nil {
			section.Set(key, entry.Value)
		}
	}
	sections["DEFAULT"].Update(sections[name])
	return sections["DEFAULT"], nil
}

func (c *call) iniKey(key string) string {
	if c.flag("case_sensitive", false) {
		return key
	}
	return strings.ToLower(key)
}

func (c *call) iniValues(section *value.Dict, key string) (values []value.Value, err error) {
	names := []string{c.iniKey(key)}
	if c.flag("re", false) {
		re, err := pyre.Compile(key, 0)
		if err != nil {
			return nil, err
		}
		names = slices.DeleteFunc(section.Names(), func(name string) bool {
			match, _ := re.Match(name) // a key is too short to reach the time limit
			return match == nil
		})
	}
	for _, name := range names {
		v, found := section.Find(name)
		if text, isText := v.(string); isText && c.flag("interpolation", true) {
			if v, err = interpolate(text, section); err != nil {
				return nil, fmt.Errorf("the value of '%s': %w; pass interpolation=false to read it as it is", name, err)
			}
		} else if !found {
			if v, found = c.options.Find("default"); !found {
				v = ""
			}
		}
		if v != nil {
			values = append(values, v)
		}
	}
	return values, nil
}

// interpolate fills in %(name)s from the same section, and reads %% as a percent sign.
func interpolate(text string, section *value.Dict) (filled string, err error) {
	const maxRounds = 10
	for range maxRounds {
		if !strings.Contains(text, "%") {
			break
		}
		escaped := strings.ReplaceAll(text, "%%", "\x00")
		if strings.Count(escaped, "%") != strings.Count(escaped, "%(") {
			return "", errors.New("'%' must be followed by '%' or '('")
		}
		if text, err = value.Percent(escaped, section); err != nil {
			return "", err
		}
	}
	return strings.ReplaceAll(text, "\x00", "%"), nil
}

func csvfile(c *call) ([]value.Value, error) {
	if len(c.terms) == 0 {
		return nil, errors.New("Search key is required but was not found")
	}
	return c.gather(func(term string) ([]value.Value, error) {
		key, inner, err := c.withInline(term, csvOptions)
		if err == nil && key == "" {
			err = errors.New("Search key is required but was not found")
		}
		if err != nil {
			return nil, err
		}
		c.options = inner.options // they hold for the later terms too
		cell, err := c.csvCell(key)
		if cell == nil {
			return nil, err
		}
		return listOf(cell), err
	})
}

func (c *call) csvCell(key string) (value.Value, error) {
	text, err := c.readTable("ansible.csv")
	keyColumn, errKey := c.integer("keycol", 0)
	if err := errors.Join(err, errKey); err != nil {
		return nil, err
	}
	column, errColumn := c.integer("col", 1)
	if errColumn != nil && c.Engine().Modern { // the older rules read it only once they have found the row
		return nil, errColumn
	}
	delimiter := []rune(strings.Replace(c.text("delimiter", "TAB"), "TAB", "\t", 1))
	if len(delimiter) != 1 {
		return nil, errors.New(`csvfile: "delimiter" must be a 1-character string`)
	}
	for _, row := range csvRows(text, delimiter[0]) {
		if first, _ := cellAt(row, keyColumn); first != key {
			continue
		}
		if cell, ok := cellAt(row, column); ok || errColumn != nil {
			return cell, errColumn
		}
		return nil, fmt.Errorf("csvfile: the row of '%s' has no column %d", key, column)
	}
	return c.options.Get("default"), nil
}

func cellAt(row []string, i int64) (string, bool) {
	if i < 0 {
		i += int64(len(row))
	}
	if i < 0 || i >= int64(len(row)) {
		return "", false
	}
	return row[i], true
}

// csvRows reads text as Python does. Unlike encoding/csv, it lets a cell go on after its closing quote.
func csvRows(text string, delimiter rune) (rows [][]string) {
	var row []string
	var cell strings.Builder
	started, quoted, justClosed := false, false, false
	for _, c := range strings.ReplaceAll(text, "\r\n", "\n") + "\n" {
		wasClosed := justClosed
		justClosed = false
		switch {
		case c == '"' && quoted:
			quoted, justClosed = false, true
		case c == '"' && !started:
			quoted, started = true, true
		case !quoted && (c == delimiter || c == '\n'):
			row, started = append(row, cell.String()), false
			if cell.Reset(); c == '\n' {
				rows, row = append(rows, row), nil
			}
		default:
			quoted, started = quoted || (c == '"' && wasClosed), true
			cell.WriteRune(c)
		}
	}
	return rows
}
