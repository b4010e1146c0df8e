package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

// frames reads a fuzzer's bytes as frames with a short header: kind, id and length, a byte each.
// What is left over is sent as it is.
func frames(data []byte) (stream []byte) {
	for len(data) >= 3 && int(data[2]) <= len(data)-3 {
		end := 3 + int(data[2])
		stream, data = append(stream, newFrame(frameKind(data[0]), uint32(data[1]), data[3:end])...), data[end:]
	}
	return append(stream, data...)
}

func short(kind frameKind, id byte, payload ...byte) []byte {
	return append([]byte{byte(kind), id, byte(len(payload))}, payload...)
}

// Whatever an agent says, a call ends, with no more results than it has requests.
func FuzzController(f *testing.F) {
	reply := short(frameReply, 1, tagDict, 0)
	f.Add(slices.Concat(reply, reply, reply), true)
	f.Add(slices.Concat(short(frameFileOpen, 1, 1, 0), short(frameFileMore, 1), short(frameFileClose, 1), reply), false)
	f.Add(slices.Concat(short(frameSinkData, 1, 'x'), short(frameFailure, 1, 'n', 'o')), false)
	f.Add(slices.Concat(reply, short(frameStale, 1)), true)
	f.Fuzz(func(t *testing.T, data []byte, series bool) {
		client := connect(t, func(in io.Reader, out io.Writer) {
			_, _ = io.WriteString(out, Greeting+"\n")
			_, _ = readFrame(in, nil)
			go io.Copy(io.Discard, in) //nolint:errcheck // it ends with the client
			_, _ = out.Write(frames(data))
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		request := &Request{Files: fileOf(inlineFile+1, inlineFile+1, new(atomic.Int64))}
		var err error
		if results := 0; series {
			if err = client.CallEach(ctx, []*Request{request, request}, func(*value.Dict) { results++ }); results > 2 || (err == nil) != (results == 2) {
				t.Errorf("%d results, and %v", results, err)
			}
		} else {
			request.Sink = io.Discard
			_, err = client.Call(ctx, request)
		}
		if ctx.Err() != nil {
			t.Errorf("the call hung: %v", err)
		}
	})
}

// Whatever a controller says, the agent stops at its end, and has said only what an agent may say.
func FuzzAgent(f *testing.F) {
	request, err := encodeRequest(&Request{Op: "op", Args: value.DictOf("k", "v"), Sink: io.Discard,
		Files: append(fileOf(2, 2, new(atomic.Int64)), fileOf(inlineFile+1, 0, nil)...)})
	if err != nil {
		f.Fatal(err)
	}
	payload := request[headerSize:]
	f.Add(slices.Concat(short(frameRequest, 1, payload...), short(frameFileData, 1, 'x'), short(frameFileEnd, 1), short(framePing, 2)))
	f.Add(slices.Concat(short(frameSeries, 1, append([]byte{byte(len(payload))}, payload...)...), short(frameCancel, 1), short(frameGoodbye, 0)))
	f.Fuzz(func(t *testing.T, data []byte) {
		said := &agentOutput{}
		server := Server{Handler: func(_ context.Context, r *Request) (*value.Dict, error) {
			for _, file := range r.Files {
				if err := file.Copy(r.Sink); err != nil {
					return nil, err
				}
			}
			return r.Args, nil
		}}
		_, err := server.Serve(t.Context(), bytes.NewReader(frames(data)), said)
		if _, isNonsense := errors.AsType[*NonsenseError](err); err != nil && !isNonsense {
			t.Error(err)
		}
		if bad := said.bad.Load(); bad != nil {
			t.Errorf("the agent said %q", *bad)
		}
	})
}

// agentOutput keeps a write that is neither the greeting nor one sound frame.
type agentOutput struct{ bad atomic.Pointer[[]byte] }

func (o *agentOutput) Write(p []byte) (int, error) {
	f, err := readFrame(bytes.NewReader(p), nil)
	sound := err == nil && f.kind >= frameReply && len(p) == headerSize+len(f.payload) && !bytes.Contains(p, []byte("a bug in Slipway's agent: runtime"))
	if !sound && string(p) != Greeting+"\n" {
		o.bad.Store(new(slices.Clone(p)))
	}
	return len(p), nil
}
