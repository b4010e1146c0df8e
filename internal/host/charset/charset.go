// Package charset converts between UTF-8 and the encodings that Python's codecs name.
package charset

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Charset is an encoding.
type Charset struct {
	name     string
	codec    encoding.Encoding // nil for UTF-8 and ASCII, whose bytes stay as they are
	ascii    bool
	external string // iconv's name for it, if it needs that program
}

func normal(name string) string {
	return strings.NewReplacer("-", "", "_", "", " ", "", "ibmcodepage", "cp", "windowscodepage", "cp", "windows", "cp", "ibm", "cp").
		Replace(strings.ReplaceAll(strings.ToLower(name), " ", ""))
}

// Lookup finds an encoding. The empty name means UTF-8.
func Lookup(name string) (Charset, error) {
	switch normal(name) {
	case "", "utf8":
		return Charset{name: "utf-8"}, nil
	case "ascii", "usascii":
		return Charset{name: "ascii", ascii: true}, nil
	}
	codecs := map[string]encoding.Encoding{
		"utf8sig": unicode.UTF8BOM,
		"utf16":   unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"utf16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"utf16be": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"utf32":   utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"utf32le": utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
		"utf32be": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
		"latin":   charmap.ISO8859_1, "latin1": charmap.ISO8859_1, "latin2": charmap.ISO8859_2, "latin9": charmap.ISO8859_15,
		"macroman": charmap.Macintosh,
	}
	for _, codec := range charmap.All {
		codecs[normal(fmt.Sprint(codec))] = codec
	}
	if codec := codecs[normal(name)]; codec != nil {
		return Charset{name: name, codec: codec}, nil
	}
	if external := iconvName(name); external != "" {
		if _, err := iconv(external, "UTF-8", ""); err != nil {
			return Charset{}, fmt.Errorf("the encoding %s needs the iconv program: %w", name, err)
		}
		return Charset{name: name, external: external}, nil
	}
	return Charset{}, fmt.Errorf("unknown encoding: %s", name)
}

// Valid reports whether every byte of data has a meaning in the encoding.
func (c Charset) Valid(data string) bool {
	switch {
	case c.ascii:
		return !strings.ContainsFunc(data, func(r rune) bool { return r >= utf8.RuneSelf })
	case c.codec == nil && c.external == "":
		return utf8.ValidString(data)
	}
	_, err := c.Decode(data)
	return err == nil
}

// Decode returns data as UTF-8. From UTF-8 and ASCII, stray bytes pass through.
func (c Charset) Decode(data string) (string, error) {
	if c.external != "" {
		return iconv(c.external, "UTF-8", data)
	}
	if c.codec == nil {
		return data, nil
	}
	text, err := c.codec.NewDecoder().String(data)
	if strings.ContainsRune(text, utf8.RuneError) {
		// The decoders mark what they cannot read, and writing that back would lose bytes.
		if again, _ := c.codec.NewEncoder().String(text); again != data {
			return "", fmt.Errorf("'%s' codec can't decode the text", c.name)
		}
	}
	return text, err
}

// Encode is the inverse of Decode.
func (c Charset) Encode(text string) (data string, err error) {
	if data = text; c.codec != nil {
		data, err = c.codec.NewEncoder().String(text)
	} else if c.external != "" {
		data, err = iconv("UTF-8", c.external, text)
	}
	if err != nil || (c.ascii && !c.Valid(strings.ToValidUTF8(text, ""))) {
		return "", fmt.Errorf("'%s' codec can't encode a character of the text", c.name)
	}
	return data, nil
}
