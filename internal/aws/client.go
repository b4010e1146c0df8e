package aws

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

const (
	firstPause, longestPause = 250 * time.Millisecond, 15 * time.Second
	// throttledFor is how long a throttled request is repeated.
	throttledFor = 3 * time.Minute
	// A missing resource is waited for long if this client has made something, and briefly otherwise,
	// since an earlier task may have.
	ownLag, otherLag = 2 * time.Minute, 10 * time.Second
)

// ErrTimeout ends a wait that took too long.
var ErrTimeout = errors.New("timed out")

// Client makes the calls of one piece of work. It is not safe for concurrent use.
type Client struct {
	*Connection
	hasCreated bool
}

// IsRead reports whether an action changes nothing.
func IsRead(action string) bool { return hasVerb(action, "Describe", "Get") }

func hasVerb(action string, verbs ...string) bool {
	for _, verb := range verbs {
		if strings.Contains(action, ":"+verb) {
			return true
		}
	}
	return false
}

// Call runs an action, and joins the pages of its answer.
func (c *Client) Call(ctx context.Context, action string, input *value.Dict) (*value.Dict, error) {
	whole, seen := &value.Dict{}, map[string]bool{}
	for input = input.Copy(); ; {
		page, err := c.persist(ctx, action, input)
		if err != nil {
			return nil, explain(action, c.Region, err)
		}
		token := page.GetString("NextToken")
		page.Delete("NextToken")
		for name, part := range page.All() {
			more, _ := value.AsSlice(part)
			if earlier, isList := whole.Get(value.Str(name)).(*value.List); isList {
				earlier.Append(more...)
			} else {
				whole.Set(name, part)
			}
		}
		if token == "" {
			c.hasCreated = c.hasCreated || hasVerb(action, "Create", "Run", "Import")
			return whole, nil
		}
		if seen[token] {
			return nil, explain(action, c.Region, errors.New("the server sends the same page again"))
		}
		seen[token] = true
		input.Set("NextToken", token)
	}
}

// persist repeats a request that AWS has not carried out, for as long as that may help.
func (c *Client) persist(ctx context.Context, action string, input *value.Dict) (*value.Dict, error) {
	for pauses := newBackoff(); ; {
		output, err := c.Send(ctx, action, input)
		if err == nil || pauses.elapsed() >= c.patience(action, err) {
			return output, err
		}
		if err := pauses.sleep(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *Client) patience(action string, err error) time.Duration {
	switch {
	case isThrottled(err) || Code(err) == "ScalingActivityInProgress":
		return throttledFor
	case !mayBeLagging(err):
		return 0
	case c.hasCreated && hasVerb(action, "Describe", "CreateTags", "Modify"):
		return ownLag
	case IsRead(action):
		return 0
	}
	return otherLag
}

// Await asks until done says so or fails. It returns ErrTimeout once limit has passed.
func Await(ctx context.Context, limit time.Duration, done func() (bool, error)) error {
	for pauses := newBackoff(); ; {
		if finished, err := done(); finished || err != nil {
			return err
		}
		if pauses.elapsed() >= limit {
			return ErrTimeout
		}
		if err := pauses.sleep(ctx); err != nil {
			return err
		}
	}
}

type backoff struct {
	start time.Time
	next  time.Duration
}

func newBackoff() *backoff { return &backoff{time.Now(), firstPause} }

func (b *backoff) elapsed() time.Duration { return time.Since(b.start) }

// sleep varies the pause, so that hosts that were throttled together do not return together.
func (b *backoff) sleep(ctx context.Context) error {
	pause := b.next/2 + rand.N(b.next/2)
	b.next = min(2*b.next, longestPause)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
