package wire

import (
	"context"
	"errors"
	"io"
	"slices"
)

// incomingFile reads a file that the controller streams.
type incomingFile struct {
	ctx    context.Context
	server *server
	id     uint32
	frames chan frame // has room for a whole window and the end, so the server never waits on it
	unread []byte
	err    error
	detach func() bool
}

func (s *server) openFile(ctx context.Context, requestID uint32, index int) io.ReadCloser {
	file := &incomingFile{ctx: ctx, server: s, frames: make(chan frame, fileWindow+1)}
	s.mu.Lock()
	s.lastStreamID++
	file.id = s.lastStreamID
	s.streams[file.id] = file
	s.mu.Unlock()
	file.detach = context.AfterFunc(ctx, file.forget)

	e := newEncoder()
	e.uint(uint64(requestID))
	e.uint(uint64(index))
	s.send(seal(e.buf, frameFileOpen, file.id))
	return file
}

func (s *server) receiveFile(f frame) error {
	s.mu.Lock()
	file := s.streams[f.id]
	s.mu.Unlock()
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

func (f *incomingFile) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		if f.err != nil {
			return 0, f.err
		}
		select {
		case <-f.ctx.Done():
			f.err = f.ctx.Err()
		case next := <-f.frames:
			switch {
			case next.kind == frameFileData:
				f.unread = next.payload
				f.server.send(newFrame(frameFileMore, f.id, nil))
			case len(next.payload) > 0:
				f.err = errors.New(string(next.payload))
			default:
				f.err = io.EOF
			}
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *incomingFile) Close() error {
	f.detach()
	f.forget()
	if f.err == nil {
		f.unread, f.err = nil, io.ErrClosedPipe
		f.server.send(newFrame(frameFileClose, f.id, nil))
	}
	return nil
}

func (f *incomingFile) forget() {
	f.server.mu.Lock()
	defer f.server.mu.Unlock()
	delete(f.server.streams, f.id)
}

// sink streams to the writer that the controller chose for a request.
type sink struct {
	ctx       context.Context
	server    *server
	requestID uint32
	wanted    bool
}

func (s *sink) Write(p []byte) (int, error) {
	if !s.wanted {
		return 0, errors.New("the controller expects no data from this operation")
	}
	written := 0
	for chunk := range slices.Chunk(p, chunkSize) {
		if err := s.ctx.Err(); err != nil {
			return written, err
		}
		s.server.send(newFrame(frameSinkData, s.requestID, chunk))
		written += len(chunk)
	}
	return written, nil
}
