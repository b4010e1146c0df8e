package jinja

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/slipway-project/slipway/internal/value"
)

// highBytes is where bytes above ASCII are moved to while str's methods work on them: private
// characters have no case, and are neither space nor letters.
const highBytes = 0xe000

func bytesMethod(name string) method {
	switch name {
	case "decode":
		return func(c *Call, self value.Value) (value.Value, error) {
			encoding, onError := "utf-8", "strict"
			if err := c.Unpack("encoding? errors?", &encoding, &onError); err != nil {
				return nil, err
			}
			return Decode(self.(value.Bytes), encoding, onError)
		}
	case "hex":
		return func(c *Call, self value.Value) (value.Value, error) {
			var separator string
			err := c.Unpack("sep?", &separator)
			var pairs []string
			for _, b := range []byte(self.(value.Bytes)) {
				pairs = append(pairs, hex.EncodeToString([]byte{b}))
			}
			return strings.Join(pairs, separator), err
		}
	case "encode", "format", "format_map", "casefold", "isdecimal", "isnumeric", "isprintable", "isidentifier",
		"maketrans", "translate":
		return nil
	}
	m := findTextMethod(name)
	if m == nil {
		return nil
	}
	return func(c *Call, self value.Value) (value.Value, error) {
		args, err := mapLeaves(value.Tuple(c.Args), bytesAsText)
		if err != nil {
			return nil, err
		}
		text, _ := bytesAsText(self)
		result, err := m(c.With(c.Name, c.Kwargs, args.(value.Tuple)...), text.(string))
		if err != nil {
			return nil, err
		}
		return mapLeaves(result, textAsBytes)
	}
}

// mapLeaves converts v, or each item if it is a list or tuple.
func mapLeaves(v value.Value, convert func(value.Value) (value.Value, error)) (value.Value, error) {
	items, ok := value.AsSlice(v)
	if !ok {
		return convert(v)
	}
	converted := make([]value.Value, len(items))
	for i, item := range items {
		var err error
		if converted[i], err = mapLeaves(item, convert); err != nil {
			return nil, err
		}
	}
	if _, isList := v.(*value.List); isList {
		return value.NewList(converted...), nil
	}
	return value.Tuple(converted), nil
}

func bytesAsText(v value.Value) (value.Value, error) {
	if _, isText := value.AsString(v); isText {
		return nil, typeError("a bytes-like object is required, not 'str'")
	}
	data, ok := v.(value.Bytes)
	if !ok {
		return v, nil
	}
	runes := make([]rune, len(data))
	for i, b := range []byte(data) {
		if runes[i] = rune(b); b >= utf8.RuneSelf || b >= 0x1c && b <= 0x1f {
			runes[i] += highBytes
		}
	}
	return string(runes), nil
}

func textAsBytes(v value.Value) (value.Value, error) {
	s, ok := v.(string)
	if !ok {
		return v, nil
	}
	var data []byte
	for _, r := range s {
		data = append(data, byte(r))
	}
	return value.Bytes(data), nil
}

func encodeMethod(c *Call, s string) (value.Value, error) {
	encoding, onError := "utf-8", "strict"
	if err := c.Unpack("encoding? errors?", &encoding, &onError); err != nil {
		return nil, err
	}
	return Encode(s, encoding, onError)
}

// codec is one of Python's text encodings.
type codec struct {
	name string
	mark string // written first, and dropped when read
	// encode and decode handle one character, and report false if it is not in the encoding.
	encode func(r rune) ([]byte, bool)
	decode func(data string) (r rune, size int, ok bool)
}

func findCodec(name string) (codec, error) {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name)) {
	case "utf8", "u8":
		return utf8Codec(name, ""), nil
	case "utf8sig":
		return utf8Codec(name, "\ufeff"), nil
	case "utf16":
		return utf16Codec(name, "\xff\xfe", binary.LittleEndian), nil
	case "utf16le":
		return utf16Codec(name, "", binary.LittleEndian), nil
	case "utf16be":
		return utf16Codec(name, "", binary.BigEndian), nil
	case "ascii", "usascii":
		return byteCodec(name, charmap.ISO8859_1, utf8.RuneSelf-1), nil
	case "latin1", "latin", "l1", "iso88591":
		return byteCodec(name, charmap.ISO8859_1, utf8.MaxRune), nil
	case "cp1252", "windows1252":
		return byteCodec(name, charmap.Windows1252, utf8.MaxRune), nil
	}
	return codec{}, value.Errorf("LookupError",
		"unknown encoding: %s (supported: utf-8, utf-16, ascii, latin-1 and cp1252)", name)
}

func utf8Codec(name, mark string) codec {
	return codec{name, mark,
		func(r rune) ([]byte, bool) { return utf8.AppendRune(nil, r), true },
		func(data string) (rune, int, bool) {
			r, size := utf8.DecodeRuneInString(data)
			return r, size, r != utf8.RuneError || size > 1
		}}
}

func byteCodec(name string, table *charmap.Charmap, highest rune) codec {
	return codec{name, "",
		func(r rune) ([]byte, bool) {
			b, ok := table.EncodeRune(r)
			return []byte{b}, ok && r <= highest
		},
		func(data string) (rune, int, bool) {
			r := table.DecodeByte(data[0])
			return r, 1, r <= highest && r != utf8.RuneError
		}}
}

func utf16Codec(name, mark string, order binary.ByteOrder) codec {
	return codec{name, mark,
		func(r rune) ([]byte, bool) {
			data, err := binary.Append(nil, order, utf16.AppendRune(nil, r))
			return data, err == nil
		},
		func(data string) (rune, int, bool) {
			if len(data) < 2 {
				return 0, 1, false
			}
			r := rune(order.Uint16([]byte(data[:2])))
			if utf16.IsSurrogate(r) && len(data) >= 4 {
				if pair := utf16.DecodeRune(r, rune(order.Uint16([]byte(data[2:4])))); pair != utf8.RuneError {
					return pair, 4, true
				}
			}
			return r, 2, !utf16.IsSurrogate(r)
		}}
}

// Encode is Python's str.encode. A byte that surrogateescape kept is written back as it was.
func Encode(s, encoding, onError string) (value.Bytes, error) {
	codec, err := findCodec(encoding)
	if err != nil {
		return "", err
	}
	out := []byte(codec.mark)
	for i, char := range value.Chars(s) {
		r, _ := utf8.DecodeRuneInString(char)
		data, ok := codec.encode(r)
		switch {
		case !utf8.ValidString(char):
			out = append(out, char...)
		case ok:
			out = append(out, data...)
		case onError == "replace":
			out = append(out, '?')
		case onError == "backslashreplace":
			out = append(out, value.BackslashReplace(r)...)
		case onError == "xmlcharrefreplace":
			out = fmt.Appendf(out, "&#%d;", r)
		case onError != "ignore":
			return "", value.Errorf("UnicodeEncodeError", "'%s' codec can't encode character '%s' in position %d",
				codec.name, value.BackslashReplace(r), i)
		}
	}
	return value.Bytes(out), nil
}

// Decode is Python's bytes.decode.
func Decode(data value.Bytes, encoding, onError string) (string, error) {
	codec, err := findCodec(encoding)
	if err != nil {
		return "", err
	}
	if codec.mark == "\xff\xfe" && strings.HasPrefix(string(data), "\xfe\xff") {
		codec = utf16Codec(encoding, "\xfe\xff", binary.BigEndian)
	}
	var out strings.Builder
	for rest := strings.TrimPrefix(string(data), codec.mark); rest != ""; {
		r, size, ok := codec.decode(rest)
		switch {
		case ok:
			out.WriteRune(r)
		case onError == "replace":
			out.WriteRune(utf8.RuneError)
		case onError == "backslashreplace":
			fmt.Fprintf(&out, `\x%02x`, rest[0])
		case onError == "surrogateescape":
			out.WriteString(rest[:size])
		case onError != "ignore":
			return "", value.Errorf("UnicodeDecodeError", "'%s' codec can't decode byte %#x in position %d",
				codec.name, rest[0], len(data)-len(rest))
		}
		rest = rest[size:]
	}
	return out.String(), nil
}
