package packages

import (
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

const armourStart = "-----BEGIN PGP PUBLIC KEY BLOCK-----"

var errNotAKey = errors.New("not an OpenPGP public key of version 4")

// IsArmoured reports whether data holds a public key as text.
func IsArmoured(data string) bool { return strings.Contains(data, armourStart) }

// Fingerprints returns those of the keys in data, each before its subkeys'. It needs no gpg.
func Fingerprints(data string) (fingerprints []string, err error) {
	packets := []byte(data)
	if IsArmoured(data) {
		if packets, err = dearmour(data); err != nil {
			return nil, errNotAKey
		}
	}
	for len(packets) > 0 {
		tag, body, rest, ok := cutPacket(packets)
		if !ok {
			return nil, errNotAKey
		}
		if packets = rest; (tag == 6 || tag == 14) && len(body) > 0 && body[0] == 4 {
			framed := append([]byte{0x99, byte(len(body) >> 8), byte(len(body))}, body...)
			fingerprints = append(fingerprints, fmt.Sprintf("%X", sha1.Sum(framed)))
		}
	}
	if fingerprints == nil {
		return nil, errNotAKey
	}
	return fingerprints, nil
}

func dearmour(text string) (packets []byte, err error) {
	for _, block := range strings.Split(text, armourStart)[1:] {
		block, _, _ = strings.Cut(block, "-----END")
		var encoded strings.Builder
		for _, line := range lines(block) {
			// Headers have a colon, and the checksum is "=" and four characters.
			if line = strings.TrimSpace(line); !strings.Contains(line, ":") && (len(line) != 5 || line[0] != '=') {
				encoded.WriteString(line)
			}
		}
		if packets, err = base64.StdEncoding.AppendDecode(packets, []byte(encoded.String())); err != nil {
			return nil, err
		}
	}
	return packets, nil
}

// cutPacket reads a header in either of RFC 4880's formats.
func cutPacket(data []byte) (tag byte, body, rest []byte, ok bool) {
	var head [6]byte
	copy(head[:], data)
	var start, size uint64
	switch tag = head[0] & 0x3f; {
	case head[0]&0x80 == 0:
		return 0, nil, nil, false
	case head[0]&0x40 == 0:
		width := uint64(1) << (tag & 3)
		tag, start, size = tag>>2, 1+width, uint64(binary.BigEndian.Uint32(head[1:]))>>(32-8*min(width, 4))
	case head[1] < 192:
		start, size = 2, uint64(head[1])
	case head[1] < 224:
		start, size = 3, uint64(head[1]-192)<<8+uint64(head[2])+192
	default:
		start, size = 6, uint64(binary.BigEndian.Uint32(head[2:]))
	}
	if start+size > uint64(len(data)) {
		return 0, nil, nil, false
	}
	return tag, data[start : start+size], data[start+size:], true
}
