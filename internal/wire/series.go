package wire

import (
	"context"

	"github.com/slipway-project/slipway/internal/value"
)

// seriesSize is where a frame stops taking further requests.
const seriesSize = 4 << 20

// CallEach runs requests one after another without waiting in between, and hands each result to done,
// which must not call this client. An error belongs to the first request without a result. Those
// after it have not run, unless the error is ErrLost, a *NonsenseError or ctx's. Only a lone request may have a Sink.
func (c *Client) CallEach(ctx context.Context, requests []*Request, done func(*value.Dict)) error {
	if len(requests) == 1 {
		result, err := c.Call(ctx, requests[0])
		if err == nil {
			done(result)
		}
		return err
	}
	for len(requests) > 0 {
		e, whole, count := newEncoder(), &Request{}, 0
		for ; count < len(requests) && len(e.buf) < seriesSize; count++ {
			unsealed, err := encodeRequest(requests[count])
			if count > 0 && (err != nil || len(unsealed) > seriesSize) {
				break // its turn comes in the next frame
			} else if err != nil {
				return err
			}
			e.string(string(unsealed[headerSize:]))
			whole.Files = append(whole.Files, requests[count].Files...)
		}
		if e.err != nil {
			return e.err
		}
		if err := c.exchange(ctx, frameSeries, e.buf, whole, count, done); err != nil {
			return err
		}
		requests = requests[count:]
	}
	return nil
}

// requestsIn returns the payloads of the requests that a frame holds.
func requestsIn(f frame) ([][]byte, error) {
	if f.kind == frameRequest {
		return [][]byte{f.payload}, nil
	}
	var payloads [][]byte
	d := &decoder{rest: f.payload}
	for len(d.rest) > 0 && d.err == nil {
		payloads = append(payloads, d.bytes())
	}
	return payloads, d.finish()
}
