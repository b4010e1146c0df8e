package data

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

// BytesOf returns the bytes of a str or of bytes.
func BytesOf(v value.Value) ([]byte, error) {
	if raw, isBytes := v.(value.Bytes); isBytes {
		return []byte(raw), nil
	} else if text, isText := value.AsString(v); isText {
		return []byte(text), nil
	}
	return nil, value.Errorf("TypeError", "expected str, bytes, or bytearray not <class '%s'>", value.TypeName(v))
}

func hashOf(algorithm string) (func() hash.Hash, error) {
	start := map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	}[algorithm]
	if start == nil {
		return nil, value.Errorf("CommandExecutionError", "Hash func '%s' is not supported.", algorithm)
	}
	return start, nil
}

// Digest returns a hash in hexadecimal.
func Digest(algorithm string, v value.Value) (value.Value, error) {
	start, err := hashOf(algorithm)
	if err != nil {
		return nil, err
	}
	raw, err := BytesOf(v)
	h := start()
	h.Write(raw)
	return hex.EncodeToString(h.Sum(nil)), err
}

// HMAC returns the code that authenticates a message.
func HMAC(algorithm, message, secret string) ([]byte, error) {
	start, err := hashOf(algorithm)
	if err != nil {
		return nil, err
	}
	h := hmac.New(start, []byte(secret))
	h.Write([]byte(message))
	return h.Sum(nil), nil
}

// HexHMAC is HMAC with SHA-256, in hexadecimal.
func HexHMAC(message, secret string) (value.Value, error) {
	code, err := HMAC("sha256", message, secret)
	return hex.EncodeToString(code), err
}

// IsSigned reports whether signature is the message's HMAC with SHA-256, in base64.
func IsSigned(message, secret, signature string) (value.Value, error) {
	code, err := HMAC("sha256", message, secret)
	return hmac.Equal([]byte(base64.StdEncoding.EncodeToString(code)), []byte(signature)), err
}

// EncodeBase64 writes a str or bytes on one line.
func EncodeBase64(v value.Value) (value.Value, error) {
	raw, err := BytesOf(v)
	return base64.StdEncoding.EncodeToString(raw), err
}

// DecodeBase64 skips what is not of the alphabet, as Python does. It gives a str if the result is UTF-8.
func DecodeBase64(v value.Value) (value.Value, error) {
	raw, err := BytesOf(v)
	if err != nil {
		return nil, err
	}
	text := strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '+' || r == '/' || r == '=' {
			return r
		}
		return -1
	}, string(raw))
	digits := strings.TrimRight(text, "=")
	decoded, err := base64.RawStdEncoding.DecodeString(digits)
	if err != nil || len(text) < (len(digits)+3)/4*4 {
		return nil, value.Errorf("Error", "Incorrect padding")
	} else if !utf8.Valid(decoded) {
		return value.Bytes(decoded), nil
	}
	return string(decoded), nil
}
