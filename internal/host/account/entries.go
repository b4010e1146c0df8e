package account

import (
	"os"
	"strings"
)

// Entries returns the fields of each line of a local database such as "group".
func Entries(database string) (entries [][]string) {
	data, _ := os.ReadFile("/etc/" + database) // what cannot be read has no entries
	for line := range strings.Lines(string(data)) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), ":"); len(fields) >= 4 && !strings.ContainsAny(line[:1], "#+-") {
			entries = append(entries, fields)
		}
	}
	return entries
}

// Entry returns the fields of a name's line in a local database, or nil.
func Entry(database, name string) []string {
	for _, fields := range Entries(database) {
		if fields[0] == name {
			return fields
		}
	}
	return nil
}

// Members returns the names in a group's entry.
func Members(entry []string) []string {
	if entry == nil {
		return nil
	}
	return strings.FieldsFunc(entry[3], func(r rune) bool { return r == ',' })
}
