package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	// inlineFile and inlineTotal bound the contents that travel with a request, wanted or not.
	inlineFile  = 64 << 10
	inlineTotal = 1 << 20
)

var errFileChanged = errors.New("a file on the controller changed while it was being sent")

// encodeRequest returns an unsealed frame.
func encodeRequest(r *Request) ([]byte, error) {
	e := newEncoder()
	e.string(r.Op)
	e.value(r.Args, 0)
	e.bool(r.Check)
	e.bool(r.Diff)
	e.bool(r.OnlyLook)
	e.bool(r.Sink != nil)
	e.string(r.Dir)
	e.string(string(r.Token[:]))
	e.bool(r.Link.OverSSH)
	e.bool(r.Link.Terminal)
	e.string(r.Link.TerminalType)
	e.uint(uint64(r.Shadow.Task))
	for _, text := range r.manner() {
		e.string(*text)
	}
	e.uint(uint64(len(r.Env)))
	for _, pair := range r.Env {
		e.string(pair)
	}
	e.uint(uint64(len(r.Files)))
	room := int64(inlineTotal)
	for _, file := range r.Files {
		e.uint(uint64(file.Size))
		e.string(file.SHA1)
		inline := file.Size <= min(inlineFile, room)
		e.bool(inline)
		if inline {
			room -= file.Size
			content, err := readSmallFile(file)
			e.fail(err)
			e.string(string(content))
		}
	}
	if len(e.buf) > MaxMessage {
		e.fail(errTooLarge)
	}
	if e.err != nil {
		return nil, fmt.Errorf("cannot send %s to the host: %w", r.Op, e.err)
	}
	return e.buf, nil
}

// manner lists the texts that say how, rather than what, the agent is to do.
func (r *Request) manner() []*string {
	return []*string{&r.Shadow.User, &r.Shadow.Path, &r.Shadow.Dir, &r.Undo.Run, &r.Undo.Key, &r.Undo.Task, &r.Undo.Name, &r.Watch}
}

func readSmallFile(file File) ([]byte, error) {
	source, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	content, err := io.ReadAll(io.LimitReader(source, file.Size+1))
	if err == nil && int64(len(content)) != file.Size {
		err = errFileChanged
	}
	return content, err
}

// decodeRequest leaves Open nil in the files that must be streamed.
func decodeRequest(payload []byte) (r *Request, hasSink bool, err error) {
	d := &decoder{rest: payload}
	r = &Request{Op: d.string(), Args: d.dict(), Check: d.bool(), Diff: d.bool(), OnlyLook: d.bool()}
	hasSink = d.bool()
	r.Dir = d.string()
	copy(r.Token[:], d.bytes())
	r.Link = Link{OverSSH: d.bool(), Terminal: d.bool(), TerminalType: d.string()}
	r.Shadow.Task = int(d.uint())
	for _, text := range r.manner() {
		*text = d.string()
	}
	for range d.members(1) {
		r.Env = append(r.Env, d.string())
	}
	for range d.members(1) {
		file := File{Size: int64(d.uint()), SHA1: d.string()}
		if d.bool() {
			content := d.bytes()
			file.Open = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
		}
		r.Files = append(r.Files, file)
	}
	return r, hasSink, d.finish()
}
