package apply

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// retry is a state's "retry". Its times are in seconds.
type retry struct {
	until                     salt.Outcome
	attempts, interval, splay int64
}

// readRetry refuses what Salt would replace with a default, since that waits for the wrong time.
func (n *node) readRetry() *retry {
	given, found := n.Args.Find("retry")
	if !found {
		return nil
	}
	policy := &retry{until: salt.Succeeded, attempts: 2, interval: 30}
	numbers := map[string]*int64{"attempts": &policy.attempts, "interval": &policy.interval, "splay": &policy.splay}
	settings, isDict := given.(*value.Dict)
	if !isDict && given != true {
		n.refuse("'retry' must be True or a dict of attempts, until, interval and splay, not %s", value.Repr(given))
	}
	for key, v := range settings.All() {
		number, isInt := value.AsInt(v)
		if field := numbers[value.Str(key)]; field != nil && isInt && number >= 0 && number < 1<<31 {
			*field = number
		} else if key == "until" && v == false {
			policy.until = salt.Failed
		} else if key != "until" || v != true {
			n.refuse("'retry' cannot have %s: %s\nhint: attempts, interval and splay are whole numbers, and until is True or False", value.Str(key), value.Repr(v))
		}
	}
	return policy
}

// repeat makes attempts until one has the wanted outcome. The record is the last one's, with every comment.
func (p *retry) repeat(ctx context.Context, test bool, attempt func() *record, waiting func(left int, delay time.Duration)) *record {
	last := attempt()
	if test {
		last.Comment += fmt.Sprintf("  The state would be retried every %d seconds (with a splay of up to %d seconds) "+
			"a maximum of %d times or until a result of %s is returned", p.interval, p.splay, p.attempts, value.Str(outcomeValue(p.until)))
		return last
	}
	started, history := last.started, ""
	for made := int64(1); made < p.attempts && last.Outcome != p.until; made++ {
		delay := time.Duration(p.interval+rand.Int64N(p.splay+1)) * time.Second
		waiting(int(p.attempts-made), delay)
		select {
		case <-ctx.Done():
			return last
		case <-time.After(delay):
		}
		history += fmt.Sprintf("Attempt %d: Returned a result of \"%s\", with the following comment: \"%s\"\n", made, value.Str(outcomeValue(last.Outcome)), last.Comment)
		last = attempt()
	}
	last.Comment, last.started, last.took = history+last.Comment, started, time.Since(started)
	return last
}
