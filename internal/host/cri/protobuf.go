package cri

import (
	"encoding/binary"
	"iter"
)

// message is a protocol buffer. A library for the few requests here would outweigh the agent's own code.
type message []byte

// The wire types.
const (
	varint    = 0
	fixed64   = 1
	delimited = 2
	fixed32   = 5
)

// field returns a message of one field, which holds text or another message.
func field(number uint64, contents message) message {
	return append(binary.AppendUvarint(binary.AppendUvarint(nil, number<<3|delimited), uint64(len(contents))), contents...)
}

// values yields the number or the contents of each field with that number, up to any damage.
func (m message) values(number uint64) iter.Seq2[uint64, message] {
	return func(yield func(uint64, message) bool) {
		for rest := m; len(rest) > 0; {
			tag, size := binary.Uvarint(rest)
			if size <= 0 {
				return
			}
			rest = rest[size:]
			n, size := binary.Uvarint(rest)
			var length uint64
			switch tag & 7 {
			case varint:
			case delimited:
				length = n
			case fixed64:
				size = 8
			case fixed32:
				size = 4
			default:
				return
			}
			if size <= 0 || size > len(rest) || length > uint64(len(rest)-size) {
				return
			}
			if rest = rest[size:]; tag>>3 == number && !yield(n, rest[:length]) {
				return
			}
			rest = rest[length:]
		}
	}
}

func (m message) all(number uint64) (parts []message) {
	for _, part := range m.values(number) {
		parts = append(parts, part)
	}
	return parts
}

func (m message) part(number uint64) (last message) {
	for _, part := range m.values(number) {
		last = part
	}
	return last
}

func (m message) text(number uint64) string { return string(m.part(number)) }

func (m message) texts(number uint64) map[string]string {
	entries := map[string]string{}
	for _, entry := range m.all(number) {
		entries[entry.text(1)] = entry.text(2)
	}
	return entries
}

func (m message) number(number uint64) (last uint64) {
	for n := range m.values(number) {
		last = n
	}
	return last
}
