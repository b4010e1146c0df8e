package changes

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

const (
	// minEncoded keeps ordinary words, which are often valid base64, from being decoded.
	minEncoded = 16
	maxDecoded = 16 << 20
	// maxLayers is how many encodings may lie inside each other.
	maxLayers = 4
)

// readable returns v's text with its encodings undone, and names the outermost. What is no text gives "".
func readable(v value.Value) (text, encoding string) {
	if raw, isBytes := v.(value.Bytes); isBytes {
		v = base64.StdEncoding.EncodeToString([]byte(raw))
	}
	text, _ = value.AsString(v)
	return unwrap(text, maxLayers)
}

func unwrap(text string, layers int) (_, encoding string) {
	if layers == 0 {
		return text, ""
	}
	if decoded, encoding := decode(text); encoding != "" {
		text, _ = unwrap(decoded, layers-1)
		return text, encoding
	}
	if !strings.Contains(text, "\n") {
		return text, ""
	}
	return unwrapInside(text, layers-1), ""
}

// embedded finds a YAML key's value that may be base64: on its line, or in a block below it.
var embedded = regexp.MustCompile(`(?m)^([ \t-]*)([\w.-]+):[ \t]+(?:!!binary[ \t]+)?` +
	`(?:["']?([A-Za-z0-9+/=]+)["']?|[|>][-+]?((?:\r?\n[ \t]+[A-Za-z0-9+/=]+\r?$)+))[ \t]*\r?$`)

// unwrapInside decodes the contents in a document such as a cloud-config, where they stand.
func unwrapInside(text string, layers int) string {
	return embedded.ReplaceAllStringFunc(text, func(whole string) string {
		parts := embedded.FindStringSubmatch(whole)
		decoded, encoding := unwrap(parts[3]+parts[4], layers)
		if encoding == "" {
			return whole
		}
		indent := "\n" + strings.Repeat(" ", len(parts[1])+2)
		return parts[1] + parts[2] + ": (" + encoding + ")" + indent + strings.ReplaceAll(strings.TrimSuffix(decoded, "\n"), "\n", indent)
	})
}

func decode(text string) (decoded, encoding string) {
	packed := strings.Join(strings.Fields(text), "")
	data, err := base64.StdEncoding.Strict().DecodeString(packed)
	if err != nil || len(packed) < minEncoded {
		return "", ""
	}
	encoding = "base64"
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(io.LimitReader(unzipped, maxDecoded+1)); err != nil || len(data) > maxDecoded {
			return "", ""
		}
		encoding = "gzip+base64"
	}
	if !utf8.Valid(data) || bytes.ContainsFunc(data, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }) {
		return "", ""
	}
	return string(data), encoding
}
