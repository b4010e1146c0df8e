package wire

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
)

// incomingFile reads a file that the controller streams.
type incomingFile struct {
	ctx    context.Context
	op     *operation
	id     uint32
	frames chan frame // has room for a whole window and the end, so the server never waits on it
	chunk  []byte
	unread []byte // the end of chunk
	err    error
	detach func() bool
}

func (op *operation) openFile(ctx context.Context, index int) io.ReadCloser {
	file := &incomingFile{ctx: ctx, op: op, frames: make(chan frame, fileWindow+1)}
	op.mu.Lock()
	op.lastStreamID++
	file.id = op.lastStreamID
	op.streams[file.id] = file
	op.mu.Unlock()
	file.detach = context.AfterFunc(ctx, file.forget)

	e := newEncoder()
	e.uint(uint64(op.id))
	e.uint(uint64(index))
	op.send(seal(e.buf, frameFileOpen, file.id))
	return file
}

func (c *conversation) receiveFile(f frame) error {
	c.mu.Lock()
	file := c.streams[f.id]
	c.mu.Unlock()
	if file == nil {
		return nil
	}
	select {
	case file.frames <- f:
		return nil
	default:
		return nonsense("the controller sent more of a file than was asked for")
	}
}

// fill waits until something is unread.
func (f *incomingFile) fill() error {
	for len(f.unread) == 0 {
		if f.err != nil {
			return f.err
		}
		select {
		case <-f.ctx.Done():
			f.err = f.ctx.Err()
		case <-f.op.detached:
			f.err = ErrCutShort
			f.op.isStarved.Store(true)
		case next := <-f.frames:
			switch {
			case next.kind == frameFileData:
				f.op.spare.put(f.chunk)
				f.chunk, f.unread = next.payload, next.payload
				f.op.send(newFrame(frameFileMore, f.id, nil))
			case len(next.payload) > 0:
				f.err = errors.New(string(next.payload))
			default:
				f.err = io.EOF
			}
		}
	}
	return nil
}

func (f *incomingFile) Read(p []byte) (int, error) {
	if err := f.fill(); err != nil {
		return 0, err
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

// WriteTo saves io.Copy a copy of each chunk.
func (f *incomingFile) WriteTo(w io.Writer) (written int64, err error) {
	for f.fill() == nil {
		n, err := w.Write(f.unread)
		f.unread, written = f.unread[n:], written+int64(n)
		if err != nil {
			return written, err
		}
	}
	if errors.Is(f.err, io.EOF) {
		return written, nil
	}
	return written, f.err
}

func (f *incomingFile) Close() error {
	f.detach()
	f.forget()
	if f.err == nil {
		f.unread, f.err = nil, io.ErrClosedPipe
		f.op.send(newFrame(frameFileClose, f.id, nil))
	}
	return nil
}

func (f *incomingFile) forget() {
	f.op.mu.Lock()
	defer f.op.mu.Unlock()
	delete(f.op.streams, f.id)
}

// sink streams to the writer that the controller chose for a request. It keeps a copy for the request's outcome.
type sink struct {
	ctx       context.Context
	operation *operation

	mu         sync.Mutex
	copied     []byte
	overflowed bool
}

// Write goes on taking data after the controller has gone, so that a command which prints runs to its end.
func (s *sink) Write(p []byte) (int, error) {
	if !s.operation.hasSink {
		return 0, errors.New("the controller expects no data from this operation")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.overflowed || len(s.copied)+len(p) > maxKeptOutput {
		s.copied, s.overflowed = nil, true
	} else {
		s.copied = append(s.copied, p...)
	}
	written := 0
	for chunk := range slices.Chunk(p, chunkSize) {
		if err := s.ctx.Err(); err != nil {
			return written, err
		}
		s.operation.send(newFrame(frameSinkData, s.operation.id, chunk))
		written += len(chunk)
	}
	return written, nil
}

func (s *sink) kept() (output []byte, isWhole bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.copied, !s.overflowed
}
