package engine

import (
	"errors"
	"io"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// maxOutput bounds what the record keeps of the data that one request streams back.
const maxOutput = 16 << 20

// answer is all that came of a request that ran to its end.
type answer struct {
	result *value.Dict
	err    error
	// output is what it wrote to its sink.
	output []byte
}

func answerIn(outcome wire.Outcome) answer {
	result, err := outcome.Result()
	takeNotes(result)
	return answer{result, err, outcome.Output}
}

// replay gives a sink, which may be nil, the output that it lacks.
func (a answer) replay(sink io.Writer, alreadyWritten int) (*value.Dict, error) {
	if sink == nil || alreadyWritten >= len(a.output) {
		return a.result, a.err
	}
	if replayer, is := sink.(wire.Replayer); is {
		replayer.BeginReplay()
	}
	if _, err := sink.Write(a.output[alreadyWritten:]); err != nil {
		return nil, err
	}
	return a.result, a.err
}

// encodeAnswer gives None for an answer that is too large to keep. A resumed run is then in doubt.
func (d *delivery) encodeAnswer() []byte {
	kept := value.DictOf("result", value.Bytes(d.encodedResult), "output", value.Bytes(d.sink.copied))
	if d.err != nil {
		kept.Set("error", d.err.Error())
	}
	encoded, err := wire.Marshal(kept)
	if err != nil || d.sink.written > maxOutput {
		encoded, _ = wire.Marshal(nil) // it cannot fail
	}
	return encoded
}

func decodeAnswer(encoded []byte) (answer, wire.Fate) {
	decoded, _ := wire.Unmarshal(encoded) // encodeAnswer made it, and the frame is authentic
	kept, isKept := decoded.(*value.Dict)
	if !isKept {
		return answer{}, wire.Unknown
	}
	output, _ := kept.Get("output").(value.Bytes)
	if kept.Has("error") {
		return answer{err: errors.New(kept.GetString("error")), output: []byte(output)}, wire.Answered
	}
	encodedResult, _ := kept.Get("result").(value.Bytes)
	decoded, _ = wire.Unmarshal([]byte(encodedResult))
	result, _ := decoded.(*value.Dict)
	return answer{result: result, output: []byte(output)}, wire.Answered
}

// countingSink passes a request's output on, and knows how much of it has come.
type countingSink struct {
	to      io.Writer
	written int
	// copied is all of it, up to maxOutput.
	copied []byte
}

func (s *countingSink) Write(p []byte) (int, error) {
	if s.written += len(p); s.written <= maxOutput {
		s.copied = append(s.copied, p...)
	}
	return s.to.Write(p)
}
