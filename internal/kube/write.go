package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/slipway-project/slipway/internal/value"
)

// Strategy is a way to bring an object that exists in line with its definition.
type Strategy int

// The strategies.
const (
	// ServerSide lets the server merge, and drops the fields that the manager no longer names.
	ServerSide Strategy = iota
	// ClientSide does the like through kubectl's annotation.
	ClientSide
	// Patch sets the definition's fields, and leaves all others.
	Patch
	Replace
)

// write makes one object match want. A write that loses a race starts again from a fresh read.
func (c *Client) write(ctx context.Context, r Resource, want *value.Dict, o *Options) (outcome Outcome, err error) {
	const attempts = 5
	for range attempts {
		outcome = Outcome{Resource: r}
		if Name(want) != "" {
			// What can only be created, such as a TokenReview, cannot be read.
			if outcome.Before, err = c.Get(ctx, r, Namespace(want), Name(want)); err != nil && Code(err) != http.StatusMethodNotAllowed {
				return outcome, fmt.Errorf("Failed to retrieve requested object: %s: %w", Describe(want), err)
			}
		}
		if outcome.Before == nil && o.OnlyExisting {
			return outcome, nil
		}
		var verb string
		verb, outcome.After, err = c.writeOver(ctx, r, outcome.Before, want, o)
		if err == nil {
			outcome.Changed = outcome.Before == nil || !same(essence(outcome.Before, r), essence(outcome.After, r))
			return outcome, nil
		}
		err = fmt.Errorf("Failed to %s object: %s: %w", verb, Describe(want), withoutSecrets(err, want))
		if Code(err) != http.StatusConflict || o.Strategy == ServerSide || Text(want, "metadata", "resourceVersion") != "" {
			break
		}
	}
	return outcome, err
}

// writeOver sends the one request that it takes, or none if live plainly needs no change.
func (c *Client) writeOver(ctx context.Context, r Resource, live, want *value.Dict, o *Options) (verb string, after *value.Dict, err error) {
	// A version can be a condition only for an object that exists, and matters only if there is something to change.
	unversioned := merged(want, value.DictOf("metadata", value.DictOf("resourceVersion", nil)))
	if live == nil {
		want = unversioned
	}
	out := request{method: http.MethodPatch, path: r.path(Namespace(want), Name(want)), query: url.Values{}, body: want}
	if o.Strategy == ClientSide {
		if out.body, err = annotated(unversioned); err != nil {
			return "apply", nil, err
		}
	}
	if !r.Namespaced { // the server drops it, so it must not look like a difference
		noNamespace := value.DictOf("metadata", value.DictOf("namespace", nil))
		out.body, unversioned = merged(out.body, noNamespace), merged(unversioned, noNamespace)
	}
	switch {
	case o.Strategy == ServerSide:
		if err := r.checkAddress(Namespace(want), Name(want)); err != nil || alreadyApplied(live, unversioned, o.Manager) {
			return "apply", live, err
		}
		verb, out.contentType = "apply", "application/apply-patch+yaml"
		out.query.Set("fieldManager", o.Manager)
		out.query.Set("force", strconv.FormatBool(o.Force))
	case live == nil:
		if err := r.checkNamespace(Namespace(want)); err != nil {
			return "create", nil, err
		}
		verb, out.method, out.path = "create", http.MethodPost, r.path(Namespace(want), "")
	case o.Strategy == ClientSide:
		if out.body = applyPatch(live, out.body); out.body.Len() == 0 {
			return "apply", live, nil
		}
		// The patch has whole lists, built from what was read.
		verb, out.contentType, out.body = "apply", patchType("merge"), versioned(out.body, want, live)
	case o.Strategy == Replace:
		verb, out.method, out.body = "replace", http.MethodPut, versioned(want, want, live)
	case same(merged(live, unversioned), live):
		return "patch", live, nil
	default:
		after, err = c.patch(ctx, out, o.PatchTypes)
		return "patch", after, err
	}
	after, err = c.do(ctx, out)
	return verb, after, err
}

// versioned returns body with the resourceVersion that want asks for, or else with live's.
func versioned(body, want, live *value.Dict) *value.Dict {
	version := Text(want, "metadata", "resourceVersion")
	if version == "" {
		version = Text(live, "metadata", "resourceVersion")
	}
	body = clone(body)
	Section(body, "metadata").Set("resourceVersion", version)
	return body
}

// patch tries each type in turn, until the server takes one.
func (c *Client) patch(ctx context.Context, out request, types []string) (after *value.Dict, err error) {
	if len(types) == 0 {
		types = []string{"strategic-merge", "merge"}
	}
	for _, name := range types {
		out.contentType = patchType(name)
		// Another type means another result, so a passing fault is no reason to move on.
		if after, err = c.do(ctx, out); Code(err) == 0 || Code(err) == http.StatusConflict || isPassing(err) {
			break
		}
	}
	return after, err
}
