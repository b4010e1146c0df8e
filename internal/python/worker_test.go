package python_test

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/value"
)

// program evaluates each request's "code".
const program = `
import os, re, time
from slipway_bridge.values import Call

def perform(request, call):
    return {"value": call.encode(eval(request["code"], {**globals(), "call": call}))}
`

func newWorker(t *testing.T) *python.Worker {
	interpreter, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("this needs python3")
	}
	return &python.Worker{Program: func() (python.Program, error) {
		sources := []python.Source{{Name: "sample", Text: []byte(program)}}
		return python.Program{Interpreter: interpreter, Main: "sample", Sources: sources}, nil
	}}
}

// eval runs code, whose every question is answered by calling answer with its first argument.
func eval(ctx context.Context, w *python.Worker, code string, answer func(value.Value) value.Value) (value.Value, error) {
	var codec python.Codec
	reply, err := w.Call(ctx, value.DictOf("code", code), codec.Answerer(func(_ string, args []value.Value) (value.Value, error) {
		return answer(args[0]), nil
	}))
	if err != nil {
		return nil, err
	}
	return codec.Decode(reply.Get("value"))
}

func TestValuesTravelBothWays(t *testing.T) {
	const sample = `{'z': (1, b'\xff'), 'a': [None, 1180591620717411303424]}`
	got, err := eval(t.Context(), newWorker(t), "call.ask('echo', "+sample+")", func(v value.Value) value.Value { return v })
	if err != nil || value.Repr(got) != sample {
		t.Errorf("got %s, %v", value.Repr(got), err)
	}
}

func TestAnExceptionKeepsItsClasses(t *testing.T) {
	_, err := eval(t.Context(), newWorker(t), "{}['k']", nil)
	e, ok := errors.AsType[*python.Exception](err)
	if !ok || e.Families[0] != "KeyError" || !slices.Contains(e.Families, "LookupError") {
		t.Errorf("got %#v", err)
	}
}

func awaitEnd(t *testing.T, pid value.Value) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); syscall.Kill(int(pid.(int64)), 0) == nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the process is still running")
		}
	}
}

func TestCancellingEndsTheCode(t *testing.T) {
	// The match never lets go of the interpreter's lock, so that Python cannot even read its requests.
	for _, hang := range []string{"time.sleep(600)", "re.match('(a*)*b', 'a' * 99)"} {
		w := newWorker(t)
		ctx, cancel := context.WithCancel(t.Context())
		var pid value.Value
		_, err := eval(ctx, w, "call.ask('started', os.getpid()) or "+hang, func(v value.Value) value.Value {
			pid = v
			time.AfterFunc(100*time.Millisecond, cancel)
			return nil
		})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Fatalf("%s: got %v", hang, err)
		}
		awaitEnd(t, pid)
		if got, err := eval(t.Context(), w, "1 + 1", nil); got != int64(2) {
			t.Errorf("after %s: got %v, %v", hang, got, err)
		}
	}
}

func TestCancellingSparesTheOtherCalls(t *testing.T) {
	w := newWorker(t)
	// The outer call is in the middle of a question while the inner one is cancelled.
	pid, err := eval(t.Context(), w, "call.ask('wait', 0) or os.getpid()", func(value.Value) value.Value {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := eval(ctx, w, "time.sleep(600)", nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	awaitEnd(t, pid)
}
