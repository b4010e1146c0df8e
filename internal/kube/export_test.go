//go:build apiserver

package kube

import (
	"context"
	"net/http"

	"github.com/slipway-project/slipway/internal/value"
)

// RawPatch sends a patch that no shortcut can spare.
func (c *Client) RawPatch(ctx context.Context, path, kind string, body *value.Dict) (*value.Dict, error) {
	return c.do(ctx, request{method: http.MethodPatch, path: path, contentType: kind, body: body})
}

// Spy tells of each request before it is sent.
func (c *Client) Spy(tell func(*http.Request)) { c.http.Transport = spy{c.http.Transport, tell} }

type spy struct {
	http.RoundTripper
	tell func(*http.Request)
}

func (s spy) RoundTrip(r *http.Request) (*http.Response, error) {
	s.tell(r)
	return s.RoundTripper.RoundTrip(r)
}
