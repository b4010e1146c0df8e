package agent

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

const (
	// tailSize is how much of a program's output is kept for OpTail.
	tailSize = 64 << 10
	// tailAfter keeps the output of the programs with which a module only looks things up from being shown.
	tailAfter = 1500 * time.Millisecond
)

// tail is the end of what one program has printed.
type tail struct {
	began time.Time

	mu     sync.Mutex
	unread []byte
	// isCut is set if the start of the first unread line has been dropped.
	isCut bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.unread = append(t.unread, p...); len(t.unread) > 2*tailSize {
		t.unread, t.isCut = append([]byte{}, t.unread[len(t.unread)-tailSize:]...), true
	}
	return len(p), nil
}

// take returns the whole lines that have not been asked for yet. A part of a line could be a part of a secret,
// which the controller would not recognise.
func (t *tail) take() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.unread)
	end := strings.LastIndexAny(text, "\r\n")
	if end < 0 || time.Since(t.began) < tailAfter {
		return nil
	}
	start := 0
	if t.isCut {
		start = strings.IndexAny(text, "\r\n")
	}
	t.unread, t.isCut = t.unread[end+1:], false
	return strings.FieldsFunc(text[start:end], func(r rune) bool { return r == '\r' || r == '\n' })
}

// withTails keeps the output of the requests that are watched, and answers OpTail.
func withTails(handler wire.Handler) wire.Handler {
	var tails sync.Map // by a request's Watch: *tail, of its latest program
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		if request.Op == wire.OpTail {
			var lines []string
			if found, isRunning := tails.Load(request.Args.GetString("watch")); isRunning {
				lines = found.(*tail).take()
			}
			return value.DictOf("lines", lines), nil
		}
		if request.Watch == "" {
			return handler(ctx, request)
		}
		defer tails.Delete(request.Watch)
		return handler(process.WithTap(ctx, func() io.Writer {
			latest := &tail{began: time.Now()}
			tails.Store(request.Watch, latest)
			return latest
		}), request)
	}
}
