package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

// Greeting starts the line that an agent prints before its first frame. The rest of the line is its Server's Locker.
const Greeting = "slipway-agent speaks protocol 2:"

// A frame is its kind (1 byte), an id (4), the payload's length (4) and the payload.
// The id is a request's, which the controller picks, or a file stream's, which the agent picks.
type frameKind byte

const (
	// From the controller.
	frameRequest frameKind = iota + 1
	frameSeries            // several requests, each answered in turn until one gets no reply
	framePing              // answered by an empty result
	frameCancel
	frameFileData
	frameFileEnd // the payload is an error's text, if the file could not be read
	frameRelease // the payload is the tokens whose outcomes the controller has recorded
	frameGoodbye // a terminal cannot carry an end of file

	// From the agent.
	frameReply
	frameFailure
	frameStale // the request was not run, and needs a fresh agent
	frameSinkData
	frameFileOpen // the payload is the request's id and the file's index
	frameFileMore // leave to send one more chunk
	frameFileClose

	frameKindsEnd
)

const (
	headerSize = 9
	// chunkSize and fileWindow bound the memory of a stream: so many chunks may be on their way.
	chunkSize  = 512 << 10
	fileWindow = 8
)

// needsWhole is the payload of a frameStale that stands for ErrNeedsWhole.
const needsWhole = "whole"

type frame struct {
	kind    frameKind
	id      uint32
	payload []byte
}

// NonsenseError means that the other side broke the protocol.
type NonsenseError struct{ Cause error }

func (e *NonsenseError) Error() string { return "protocol error: " + e.Cause.Error() }
func (e *NonsenseError) Unwrap() error { return e.Cause }

func nonsense(format string, args ...any) error {
	return &NonsenseError{Cause: fmt.Errorf(format, args...)}
}

// newEncoder leaves room for the header that seal fills in.
func newEncoder() *encoder { return &encoder{buf: make([]byte, headerSize, 512)} }

// seal turns buf, a payload after headerSize spare bytes, into a frame.
func seal(buf []byte, kind frameKind, id uint32) []byte {
	buf[0] = byte(kind)
	binary.BigEndian.PutUint32(buf[1:], id)
	binary.BigEndian.PutUint32(buf[5:], uint32(len(buf)-headerSize))
	return buf
}

func newFrame(kind frameKind, id uint32, payload []byte) []byte {
	return seal(append(make([]byte, headerSize, headerSize+len(payload)), payload...), kind, id)
}

// spareChunks holds the payloads of whole chunks that have been used, since a large file would otherwise keep the collector busy.
type spareChunks chan []byte

func (s spareChunks) put(payload []byte) {
	if len(payload) == chunkSize {
		select {
		case s <- payload:
		default:
		}
	}
}

func (s spareChunks) take(size int64) []byte {
	if size == chunkSize {
		select {
		case payload := <-s:
			return payload
		default:
		}
	}
	return make([]byte, size)
}

// readFrame takes the memory for the payload from spare, which may be nil.
func readFrame(r io.Reader, spare spareChunks) (frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return frame{}, err
	}
	f := frame{kind: frameKind(header[0]), id: binary.BigEndian.Uint32(header[1:])}
	size := int64(binary.BigEndian.Uint32(header[5:]))
	switch {
	case f.kind == 0 || f.kind >= frameKindsEnd:
		return frame{}, nonsense("%q is not the start of a message", header[:])
	case size > MaxMessage:
		return frame{}, &NonsenseError{Cause: errTooLarge}
	case size <= chunkSize:
		f.payload = spare.take(size)
		_, err := io.ReadFull(r, f.payload)
		return f, err
	}
	// Memory follows the bytes that arrive, not the length that is claimed.
	var payload bytes.Buffer
	_, err := io.CopyN(&payload, r, size)
	f.payload = payload.Bytes()
	return f, err
}
