package wire

import (
	"errors"
	"io"
	"slices"
)

// maxStreams bounds the files that one host can make the controller hold open.
const maxStreams = 256

// outgoingFile is a file on its way to the agent.
type outgoingFile struct {
	leave  chan struct{} // one token for each chunk that may be sent
	closed chan struct{}
}

func (c *Client) openFile(f frame) error {
	d := &decoder{rest: f.payload}
	requestID, index := uint32(d.uint()), d.uint()
	if err := d.finish(); err != nil {
		return &NonsenseError{Cause: err}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	pending := c.calls[requestID]
	switch {
	case pending == nil: // cancelled, as the agent is about to hear
		return nil
	case index >= uint64(len(pending.files)):
		return nonsense("the agent asked for a file that it was not offered")
	case c.streams[f.id] != nil || len(c.streams) >= maxStreams:
		return nonsense("the agent opened a stream twice, or more than %d at once", maxStreams)
	}
	stream := &outgoingFile{leave: make(chan struct{}, fileWindow), closed: make(chan struct{})}
	for range fileWindow {
		stream.leave <- struct{}{}
	}
	c.streams[f.id] = stream
	go func() {
		var problem []byte
		if err := c.sendFile(f.id, stream, pending.files[index], pending.finished); err != nil {
			problem = []byte(err.Error())
		}
		c.send(newFrame(frameFileEnd, f.id, problem), pending.finished)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.streams, f.id)
	}()
	return nil
}

func (c *Client) steerFile(f frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	stream := c.streams[f.id]
	if stream == nil {
		return
	}
	if f.kind == frameFileMore {
		select {
		case stream.leave <- struct{}{}:
		default:
		}
		return
	}
	select {
	case <-stream.closed:
	default:
		close(stream.closed)
	}
}

func (c *Client) sendFile(id uint32, stream *outgoingFile, file File, callFinished <-chan struct{}) error {
	source, err := file.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	// The writer has finished with a frame when it takes the next, so two buffers can take turns.
	var chunk, taken []byte
	for left := file.Size; left > 0; chunk, taken = taken, chunk {
		select {
		case <-stream.leave:
		case <-stream.closed:
			return io.ErrClosedPipe
		case <-callFinished:
			return io.ErrClosedPipe
		}
		size := headerSize + int(min(left, chunkSize))
		chunk = slices.Grow(chunk[:0], size)[:size]
		n, err := io.ReadFull(source, chunk[headerSize:])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errFileChanged
		} else if err != nil {
			return err
		}
		if !c.send(seal(chunk, frameFileData, id), callFinished) {
			return io.ErrClosedPipe
		}
		left -= int64(n)
	}
	if n, _ := io.ReadFull(source, make([]byte, 1)); n > 0 {
		return errFileChanged
	}
	return nil
}
