package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/value"
)

// replyLimit bounds one reply, in bytes. Lists come in pages.
const replyLimit = 256 << 20

const textKey = "text"

// StatusError is a server's refusal.
type StatusError struct {
	Code            int
	Reason, Message string
	retryAfter      time.Duration
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s (%d %s)", e.Message, e.Code, cmp.Or(e.Reason, http.StatusText(e.Code)))
}

// Code returns the HTTP status of the refusal in err's chain, or 0.
func Code(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Code
	}
	return 0
}

type request struct {
	method, path string
	query        url.Values
	body         *value.Dict
	// operations are a JSON patch, in place of body.
	operations  *value.List
	contentType string
	// wantsText is set if the reply is no JSON. The answer then holds it under textKey.
	wantsText bool
	// ownBackoff is set where a 429 is an answer, not a busy server.
	ownBackoff bool
}

// dryRun returns the request that makes the server say what it would do, and store nothing.
func (r request) dryRun() request {
	query := url.Values{"dryRun": {"All"}}
	maps.Copy(query, r.query)
	r.query = query
	if r.method == http.MethodDelete { // the server reads no query if a deletion has a body
		r.body = r.body.Copy()
		r.body.Set("dryRun", []string{"All"})
	}
	return r
}

// do sends a request. A write goes through the door, and in check mode becomes a dry run.
func (c *Client) do(ctx context.Context, r request) (*value.Dict, error) {
	send := func() (*value.Dict, error) { return c.sendPatiently(ctx, r) }
	if r.method == http.MethodGet {
		return send()
	}
	predict := func() (*value.Dict, error) { return c.sendPatiently(ctx, r.dryRun()) }
	return change.ApplyOrPredict(ctx, change.API(r.method, r.path), send, predict)
}

// sendPatiently sends a request, and again for as long as that is safe and may help.
func (c *Client) sendPatiently(ctx context.Context, r request) (*value.Dict, error) {
	var body string
	var err error
	if r.body != nil {
		body, err = encode(r.body)
	} else if r.operations != nil {
		body, err = encode(r.operations)
	}
	if err != nil {
		return nil, err
	}
	deadline, renewed := time.Now().Add(c.Patience), false
	for delay := 100 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		answer, err := c.send(ctx, r, body)
		if Code(err) == http.StatusUnauthorized && c.config.plugin != nil && !renewed {
			if renewed, err = true, c.authenticate(ctx); err != nil {
				return nil, err
			}
			continue
		}
		if refusal, ok := errors.AsType[*StatusError](err); ok {
			delay = max(delay, refusal.retryAfter)
		}
		if err == nil || !r.mayRepeat(err) || time.Now().Add(delay).After(deadline) || sleep(ctx, delay) != nil {
			return answer, err
		}
	}
}

func (r *request) mayRepeat(err error) bool {
	if Code(err) == http.StatusTooManyRequests {
		return !r.ownBackoff
	}
	// A POST that may have arrived could make a second object, and a JSON patch a second item.
	return isPassing(err) && ((r.method != http.MethodPost && r.operations == nil) || neverSent(err))
}

func neverSent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// isPassing reports whether err is of a kind that a restart or a failover causes.
func isPassing(err error) bool {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		// A 500 is also the answer to some mistakes in an object.
		return refusal.Code == http.StatusTooManyRequests || refusal.Code > http.StatusNotImplemented ||
			(refusal.Code == http.StatusInternalServerError && (refusal.retryAfter > 0 ||
				strings.Contains(refusal.Message, "etcdserver:") || strings.Contains(refusal.Message, "failed calling webhook")))
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	failure, ok := errors.AsType[net.Error](err)
	return neverSent(err) || (ok && failure.Timeout()) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

func (c *Client) send(ctx context.Context, r request, body string) (*value.Dict, error) {
	address := strings.TrimSuffix(c.server.String()+r.path+"?"+r.query.Encode(), "?")
	out, err := http.NewRequestWithContext(ctx, r.method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	out.Header = c.header()
	out.Header.Set("Content-Type", cmp.Or(r.contentType, "application/json"))
	if !r.wantsText {
		out.Header.Set("Accept", "application/json")
	}
	reply, err := c.http.Do(out)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	var text strings.Builder
	if size, err := io.Copy(&text, io.LimitReader(reply.Body, replyLimit+1)); err != nil {
		return nil, err
	} else if size > replyLimit {
		return nil, fmt.Errorf("the API server's reply is over the limit of %d MiB", replyLimit>>20)
	}
	for _, header := range reply.Header.Values("Warning") {
		if warning, err := strconv.Unquote(strings.TrimPrefix(header, "299 - ")); err == nil && r.method != http.MethodGet {
			c.warn("%s", warning)
		}
	}
	if reply.StatusCode >= http.StatusMultipleChoices {
		return nil, refusal(reply, text.String())
	} else if r.wantsText {
		return value.DictOf(textKey, text.String()), nil
	}
	answer, err := decode(text.String())
	if err != nil {
		return nil, fmt.Errorf("the reply from %s is %w; is that an API server?", c.server.Redacted(), err)
	}
	return answer, nil
}

// header says who is asking.
func (c *Client) header() http.Header {
	header := http.Header{"User-Agent": {"slipway"}, "Impersonate-Group": c.config.AsGroups}
	if c.config.Token != "" {
		header.Set("Authorization", "Bearer "+c.config.Token)
	}
	if c.config.AsUser != "" {
		header.Set("Impersonate-User", c.config.AsUser)
	}
	return header
}

func refusal(reply *http.Response, body string) *StatusError {
	status, _ := decode(body) // a proxy may have answered
	seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After"))
	message := cmp.Or(status.GetString("message"), fmt.Sprintf("%.300s", strings.TrimSpace(body)))
	return &StatusError{reply.StatusCode, status.GetString("reason"), message, time.Duration(seconds) * time.Second}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
