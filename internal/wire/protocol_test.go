package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/slipway-project/slipway/internal/value"
)

// connect runs agent on one end of unbuffered pipes, where any wait for the other side shows as a deadlock.
func connect(t *testing.T, agent func(in io.Reader, out io.Writer)) *Client {
	agentIn, toAgent := io.Pipe()
	fromAgent, agentOut := io.Pipe()
	go func() {
		agent(agentIn, agentOut)
		agentOut.Close()
	}()
	answers := bufio.NewReader(fromAgent)
	if line, _ := answers.ReadString('\n'); line != Greeting+"\n" {
		t.Fatalf("greeted with %q", line)
	}
	client := NewClient(answers, toAgent)
	t.Cleanup(client.Close)
	return client
}

func serving(t *testing.T, handler Handler) *Client {
	return connect(t, func(in io.Reader, out io.Writer) {
		_, _ = Server{Handler: handler}.Serve(context.Background(), in, out)
	})
}

// zeros is an endless file that counts what is read of it.
type zeros struct{ read *atomic.Int64 }

func (z zeros) Read(p []byte) (int, error) {
	z.read.Add(int64(len(p)))
	return len(p), nil
}

func fileOf(claimed, actual int64, read *atomic.Int64) []File {
	return []File{{Size: claimed, Open: func() (io.ReadCloser, error) { return io.NopCloser(io.LimitReader(zeros{read}, actual)), nil }}}
}

// readSome reads as much of the first file as the argument "n" says, into the sink.
func readSome(_ context.Context, r *Request) (*value.Dict, error) {
	n := r.Args.Get("n").(int64)
	if n == 0 {
		return nil, nil
	}
	source, _ := r.Files[0].Open()
	defer source.Close()
	_, err := io.Copy(r.Sink, io.LimitReader(source, n))
	return nil, err
}

func TestBigFilesAreReadOnlyAsFarAsTheAgentWants(t *testing.T) {
	client := serving(t, readSome)
	for wanted, limit := range map[int]int64{0: 0, 10: (fileWindow + 1) * chunkSize} {
		var read atomic.Int64
		_, err := client.Call(t.Context(), &Request{Args: value.DictOf("n", wanted), Files: fileOf(1<<40, 1<<40, &read), Sink: io.Discard})
		if err != nil || read.Load() > limit {
			t.Errorf("for %d bytes, %d were read: %v", wanted, read.Load(), err)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestStreamFailuresFailOnlyTheirRequest(t *testing.T) {
	client, read := serving(t, readSome), new(atomic.Int64)
	missing := []File{{Size: 1 << 20, Open: func() (io.ReadCloser, error) { return nil, os.ErrNotExist }}}
	for _, c := range []struct {
		files []File
		sink  io.Writer
		want  string
	}{
		{fileOf(10, 11, read), io.Discard, "changed while"},
		{fileOf(1<<20, 1<<20-1, read), io.Discard, "changed while"},
		{fileOf(1<<20, 1<<20+1, read), io.Discard, "changed while"},
		{missing, io.Discard, "does not exist"},
		{fileOf(10, 10, read), nil, "expects no data"},
		{fileOf(1<<30, 1<<30, read), fullDisk{}, "disk full"},
	} {
		_, err := client.Call(t.Context(), &Request{Args: value.DictOf("n", 1<<30), Files: c.files, Sink: c.sink})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if err := client.Ping(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPanicsAndUnsendableResultsAreErrors(t *testing.T) {
	client := serving(t, func(_ context.Context, r *Request) (*value.Dict, error) {
		if r.Op == "panic" {
			panic("oops")
		}
		return value.DictOf("x", make(chan int)), nil
	})
	for op, want := range map[string]string{"panic": "oops", "other": "ran, but its result"} {
		if _, err := client.Call(t.Context(), &Request{Op: op}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", op, err, want)
		}
	}
}

func TestStaleAgentFinishesItsWorkAndLeaves(t *testing.T) {
	started, finish := make(chan struct{}), make(chan struct{})
	client := serving(t, func(ctx context.Context, r *Request) (*value.Dict, error) {
		if r.Op != "slow" {
			return nil, ErrStale
		}
		close(started)
		<-finish
		return nil, ctx.Err()
	})
	slow := make(chan error)
	go func() {
		_, err := client.Call(t.Context(), &Request{Op: "slow"})
		slow <- err
	}()
	<-started
	if _, err := client.Call(t.Context(), &Request{}); !errors.Is(err, ErrNotRun) || client.Usable() {
		t.Errorf("got %v, and usable is %v", err, client.Usable())
	}
	close(finish)
	if err := <-slow; err != nil {
		t.Error(err)
	}
	<-client.Done()
}

func TestNonsenseFromAnAgent(t *testing.T) {
	for name, answer := range map[string][]byte{
		"text":             []byte("Segmentation fault\n"),
		"oversize":         {byte(frameReply), 0, 0, 0, 1, 0xff, 0xff, 0xff, 0xff},
		"not a dict":       newFrame(frameReply, 1, []byte{tagNone}),
		"unknown request":  newFrame(frameReply, 99, []byte{tagDict, 0}),
		"unoffered file":   newFrame(frameFileOpen, 1, []byte{1, 0}),
		"unasked-for data": newFrame(frameSinkData, 1, []byte("x")),
		"a request":        newFrame(frameRequest, 1, nil),
	} {
		client := connect(t, func(in io.Reader, out io.Writer) {
			_, _ = io.WriteString(out, Greeting+"\n")
			_, _ = readFrame(in, nil)
			_, _ = io.Copy(out, bytes.NewReader(answer))
		})
		_, err := client.Call(t.Context(), &Request{})
		if _, ok := errors.AsType[*NonsenseError](err); !ok {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLossBeforeAndAfterSendingAreToldApart(t *testing.T) {
	client := connect(t, func(in io.Reader, out io.Writer) {
		_, _ = io.WriteString(out, Greeting+"\n")
		_, _ = readFrame(in, nil)
	})
	for _, want := range []error{ErrLost, ErrNotRun} {
		if _, err := client.Call(t.Context(), &Request{}); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestSeries(t *testing.T) {
	var ran []string
	client := serving(t, func(_ context.Context, r *Request) (*value.Dict, error) {
		if ran = append(ran, r.Op); r.Op == "broken" {
			return nil, errors.New("it broke")
		}
		var content strings.Builder
		err := r.Files[1].Copy(&content)
		return value.DictOf("got", content.String()[:1]), err
	})
	var requests []*Request
	for _, op := range []string{"a", "b", "c", "broken", "d"} {
		// The files are streamed, and the arguments fill more than one frame.
		large := TextFile(strings.Repeat(op, 2*inlineFile))
		requests = append(requests, &Request{Op: op, Args: value.DictOf("padding", strings.Repeat(" ", seriesSize/2)), Files: []File{TextFile("small"), large}})
	}
	got := ""
	err := client.CallEach(t.Context(), requests, func(result *value.Dict) { got += result.GetString("got") })
	if got != "abc" || err == nil || err.Error() != "it broke" || strings.Join(ran, " ") != "a b c broken" {
		t.Fatalf("got %q and %v, after %q", got, err, ran)
	}
}
