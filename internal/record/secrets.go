package record

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/slipway-project/slipway/internal/value"
)

const (
	mask = "********"
	// A secret of fewer bytes than shortest counts only as a whole word.
	shortest = 4
)

// Secrets are texts that are never shown. The zero value is ready, and safe for concurrent use.
type Secrets struct {
	mu    sync.RWMutex
	known map[string]bool
	long  trie
}

// Add makes a secret of each text and number in v, of each of their lines, and of their usual spellings.
func (s *Secrets) Add(v value.Value) {
	if items, isList := value.AsSlice(v); isList {
		for _, item := range items {
			s.Add(item)
		}
		return
	}
	switch v := v.(type) {
	case nil, bool:
	case *value.Dict:
		for _, item := range v.All() {
			s.Add(item)
		}
	case value.Bytes:
		s.addText(string(v))
	default:
		if _, isText := value.AsString(v); isText || value.IsNumber(v) {
			s.addText(value.Str(v))
		}
	}
}

func (s *Secrets) addText(text string) {
	spellings := []string{base64.StdEncoding.EncodeToString([]byte(text))}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		quoted, _ := json.Marshal(line) // a string always encodes
		for _, literal := range []string{string(quoted), value.Repr(line)} {
			spellings = append(spellings, literal[1:len(literal)-1])
		}
		spellings = append(spellings, line, strings.ReplaceAll(line, "'", `'"'"'`))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = map[string]bool{}
	}
	for _, secret := range spellings {
		isPunctuation := len(secret) < shortest && !strings.ContainsFunc(secret, isWordRune)
		if s.known[secret] || isPunctuation {
			continue
		}
		if s.known[secret] = true; len(secret) >= shortest {
			s.long.add(secret)
		}
	}
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Hide returns text with a mask in place of each secret.
func (s *Secrets) Hide(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.known) == 0 {
		return text
	}
	var shown strings.Builder
	hiddenTo := 0
	for i := range len(text) {
		length := s.longestAt(text, i)
		if length > 0 && i >= hiddenTo {
			shown.WriteString(text[hiddenTo:i])
			shown.WriteString(mask)
		}
		if length > 0 {
			hiddenTo = max(hiddenTo, i+length)
		}
	}
	if hiddenTo == 0 {
		return text
	}
	return shown.String() + text[hiddenTo:]
}

func (s *Secrets) longestAt(text string, i int) (length int) {
	rest := text[i:]
	length = s.long.longestPrefix(rest)
	isEdge := func(at int) bool { return at < 0 || at == len(text) || !isWordRune(rune(text[at])) }
	if length > 0 || !isEdge(i-1) {
		return length
	}
	for _, n := range slices.Backward([]int{1, 2, shortest - 1}) {
		if n <= len(rest) && isEdge(i+n) && s.known[rest[:n]] {
			return n
		}
	}
	return 0
}
