package pyrun

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"

	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/value"
)

// Op is the request that starts a call of Python on a host, or that answers that call's last question.
// An agent cannot ask the controller anything, so each question travels as a reply.
const Op = "salt.python"

// Relay is the agent's side of those requests. It is safe for concurrent use.
type Relay struct {
	worker *python.Worker
	calls  sync.Map // of IDs to *waitingCall
}

// waitingCall is a call that outlives the request which started it.
type waitingCall struct {
	id               string
	replies, answers chan *value.Dict
	cancel           context.CancelFunc
}

// NewRelay returns a relay that starts Python when it is first needed.
func NewRelay() *Relay { return &Relay{worker: NewWorker(SaltPythons)} }

// Handle takes {"request"} or {"call", "answer"}. It replies with {"call", "question"}, {"reply"} or {"error"}.
// environment is what Python and the programs that it starts get.
func (r *Relay) Handle(ctx context.Context, args *value.Dict, environment []string) (*value.Dict, error) {
	var call *waitingCall
	if request := args.GetDict("request"); request != nil {
		request.Set("environment", environment)
		call = r.start(ctx, request)
	} else if found, isKnown := r.calls.LoadAndDelete(args.GetString("call")); isKnown {
		call = found.(*waitingCall)
		call.answers <- args.GetDict("answer")
	} else {
		return nil, errors.New("the host's Python ended in the middle of a call")
	}
	select {
	case reply := <-call.replies:
		if reply.Has("question") {
			r.calls.Store(call.id, call)
		}
		return reply, nil
	case <-ctx.Done():
		call.cancel()
		return nil, context.Cause(ctx)
	}
}

func (r *Relay) start(ctx context.Context, request *value.Dict) *waitingCall {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	call := &waitingCall{id: rand.Text(), replies: make(chan *value.Dict, 2), answers: make(chan *value.Dict, 1), cancel: cancel}
	ask := func(question *value.Dict) *value.Dict {
		call.replies <- value.DictOf("call", call.id, "question", question)
		select {
		case answer := <-call.answers:
			return answer
		case <-ctx.Done():
			return &value.Dict{} // which is not sent
		}
	}
	go func() {
		defer cancel()
		if reply, err := r.worker.Call(ctx, request, ask); err != nil {
			call.replies <- value.DictOf("error", err.Error())
		} else {
			call.replies <- value.DictOf("reply", reply)
		}
	}()
	return call
}

// Converse is the controller's side. It makes one call on a host through send, and answers its questions.
func Converse(request *value.Dict, answer python.Answerer, send func(*value.Dict) (*value.Dict, error)) (*value.Dict, error) {
	for args := value.DictOf("request", request); ; {
		reply, err := send(args)
		switch {
		case err != nil:
			return nil, err
		case reply.Has("error"):
			return nil, errors.New(reply.GetString("error"))
		case !reply.Has("question"):
			return reply.GetDict("reply"), nil
		}
		args = value.DictOf("call", reply.Get("call"), "answer", answer(reply.GetDict("question")))
	}
}
