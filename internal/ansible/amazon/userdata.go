package amazon

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

// maxUserData is EC2's limit, before base64.
const maxUserData = 16 << 10

// encodeUserData returns user data as the API takes it.
func (j *job) encodeUserData(action, data string) string {
	if len(data) > maxUserData {
		j.fail("the user data has %d bytes, and %s takes at most %d (16 KB)", len(data), action, maxUserData).at("user_data").
			hint("put the large files in the image, or have the user data download them")
	}
	return base64.StdEncoding.EncodeToString([]byte(data))
}

func decodeBase64(encoded string) (string, bool) {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded), ""))
	return string(data), err == nil
}

// showLaunchDiff is showDiff for settings that may hold encoded user data, which it shows apart, as text.
func (j *job) showLaunchDiff(name string, before, after *value.Dict) {
	split := func(settings *value.Dict) (*value.Dict, string) {
		if settings == nil {
			return nil, ""
		}
		rest := snake(settings)
		data, _ := decodeBase64(rest.GetString("user_data"))
		rest.Delete("user_data")
		return rest, data
	}
	before, oldData := split(before)
	after, newData := split(after)
	if j.showDiff(name, before, after); oldData != newData {
		header := "user data of " + name
		j.diffs = append(j.diffs, value.DictOf("before_header", header, "after_header", header, "before", readable(oldData), "after", readable(newData)))
	}
}

// readable returns user data for a terminal or a log.
func readable(data string) string {
	if data = unzipped(data); !utf8.ValidString(data) {
		return fmt.Sprintf("(%d bytes that are not text)\n", len(data))
	}
	if data != "" && !strings.HasSuffix(data, "\n") {
		data += "\n"
	}
	return masked(data, 3)
}

func unzipped(data string) string {
	if reader, err := gzip.NewReader(strings.NewReader(data)); err == nil {
		if plain, err := io.ReadAll(io.LimitReader(reader, 1<<20)); err == nil {
			return string(plain)
		}
	}
	return data
}

// masked hides the secret half of each Kubernetes bootstrap token. The public half stays, so a new
// token still shows as a change. Base64 that holds a token, up to depth layers down, is hidden whole.
func masked(text string, depth int) string {
	token := regexp.MustCompile(`([a-z0-9]{6}\.|token-secret:\s*["']?)[a-z0-9]{16}\b`)
	text = token.ReplaceAllString(text, "${1}****************")
	if depth == 0 {
		return text
	}
	// The first pass takes base64 that is folded over lines; the second, what the first misread.
	for _, pattern := range []string{`(?:[A-Za-z0-9+/]{40,}\r?\n[ \t]*)+[A-Za-z0-9+/]*=*`, `[A-Za-z0-9+/]{30,}=*`} {
		text = regexp.MustCompile(pattern).ReplaceAllStringFunc(text, func(encoded string) string {
			decoded, _ := decodeBase64(encoded) // as far as it goes
			if decoded = unzipped(decoded); masked(decoded, depth-1) == decoded {
				return encoded
			}
			return "(base64 that holds a bootstrap token)" + encoded[len(strings.TrimRight(encoded, " \t\r\n")):]
		})
	}
	return text
}
