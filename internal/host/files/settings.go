package files

import (
	"context"
	"strings"
)

// ReadSettings returns the text of a configuration file, which is empty if there is none.
func ReadSettings(path string) (string, error) {
	text, err := Read(path, ReadLimit)
	if IsMissing(err) {
		return "", nil
	}
	return text, err
}

// WriteSettings replaces the text of a configuration file, which may be a link or a bind mount.
func (e *Editor) WriteSettings(ctx context.Context, path, text string) error {
	_, err := e.Put(ctx, RealPath(path), Replacement{Write: FromText(text), InPlace: true})
	return err
}

// WithVariable returns a file of NAME=value lines in which name has that value. A new line goes last.
func WithVariable(text, name, value string) string {
	var out strings.Builder
	wanted, found := name+"="+value, false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), name+"=") {
			line, found = wanted, true
		}
		out.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	if !found {
		out.WriteString(wanted + "\n")
	}
	return out.String()
}
