package wire

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/slipway-project/slipway/internal/value"
)

// An agent keeps the outcome of each request that has a Token until the controller releases it. If the
// controller goes away first, the agent leaves what it has kept as one list of Outcomes. The list is a
// stored format, since it waits on the host and then goes into the run's record.
const outcomesHeader = "slipway outcomes 1\n"

const (
	// maxKept bounds the outcomes that one agent holds. A request past it runs, but a lost answer leaves it in doubt.
	maxKept = 128 << 20
	// maxKeptOutput bounds what is kept of the data that one request streams back.
	maxKeptOutput = 16 << 20
)

// Token names one request, and is the key that its outcome is sealed with. The zero Token asks for nothing to be kept.
type Token [32]byte

// NewToken returns a token that no other request has.
func NewToken() (t Token) {
	rand.Read(t[:])
	return t
}

// name may be stored on a host, since the token cannot be worked out from it.
func (t Token) name() string {
	sum := sha256.Sum256(t[:])
	return string(sum[:16])
}

func (t Token) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(t[:])                // a token has a key's length
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and AES has GCM's block size
	return aead
}

// Fate is what became of a request whose answer was lost. The numbers are stored.
type Fate byte

// The fates.
const (
	// Unknown is for a request that was begun and cut short, or of which the host knows nothing.
	Unknown Fate = 0
	// NotRun is for a request that certainly changed nothing, and may be sent again.
	NotRun Fate = 1
	// Answered is for a request that ran to its end.
	Answered Fate = 2
)

// Outcome is a request's fate and, if that is Answered, all that the controller would have heard.
type Outcome struct {
	Fate Fate
	// Output is what the request wrote to its Sink.
	Output []byte
	// isFailure says that answer is the text of an error rather than an encoded result.
	isFailure bool
	answer    []byte
}

// Result returns what Call would have returned.
func (o Outcome) Result() (*value.Dict, error) {
	if o.isFailure {
		return nil, errors.New(string(o.answer))
	}
	return decodeResult(o.answer)
}

func (o Outcome) size() int { return len(o.answer) + len(o.Output) }

func sealOutcomes(kept map[Token]Outcome) []byte {
	list := &encoder{buf: []byte(outcomesHeader)}
	list.uint(uint64(len(kept)))
	for token, outcome := range kept {
		plain := &encoder{}
		plain.uint(uint64(outcome.Fate))
		plain.bool(outcome.isFailure)
		plain.string(string(outcome.answer))
		plain.string(string(outcome.Output))
		list.string(token.name())
		list.string(string(token.cipher().Seal(nil, nil, plain.buf, nil)))
	}
	return list.buf
}

// Outcomes is what an agent has left. The zero value knows nothing, as after an agent that was killed.
type Outcomes struct{ sealed map[string][]byte }

// ReadOutcomes reads an agent's list. One that is not whole knows nothing.
func ReadOutcomes(data []byte) Outcomes {
	rest, hasHeader := bytes.CutPrefix(data, []byte(outcomesHeader))
	if !hasHeader {
		return Outcomes{}
	}
	d, sealed := &decoder{rest: rest}, map[string][]byte{}
	for range d.members(2) {
		name := d.string()
		sealed[name] = d.bytes()
	}
	if d.finish() != nil {
		return Outcomes{}
	}
	return Outcomes{sealed}
}

// Find returns the outcome of a request that has not been released.
func (o Outcomes) Find(token Token) Outcome {
	sealed, wasBegun := o.sealed[token.name()]
	if o.sealed == nil {
		return Outcome{Fate: Unknown}
	} else if !wasBegun {
		return Outcome{Fate: NotRun}
	}
	plain, err := token.cipher().Open(nil, nil, sealed, nil)
	if err != nil {
		return Outcome{Fate: Unknown}
	}
	d := &decoder{rest: plain}
	outcome := Outcome{Fate: Fate(d.uint()), isFailure: d.bool(), answer: d.bytes(), Output: d.bytes()}
	if d.finish() != nil || outcome.Fate > Answered {
		return Outcome{Fate: Unknown}
	}
	return outcome
}

// Replayer is a Sink that must know when it is given output from an Outcome, whose request has already ended.
type Replayer interface {
	io.Writer
	BeginReplay()
}
