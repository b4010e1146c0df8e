package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/slipway-project/slipway/internal/value"
)

const pageSize = "500"

// Query narrows a list. The zero Query takes all, in every namespace.
type Query struct {
	Namespace string
	// Labels and Fields are selectors, as kubectl spells them.
	Labels, Fields string
}

// Get returns an object, or nil if there is none.
func (c *Client) Get(ctx context.Context, r Resource, namespace, name string) (*value.Dict, error) {
	if err := r.checkAddress(namespace, name); err != nil {
		return nil, err
	}
	object, err := c.do(ctx, request{method: http.MethodGet, path: r.path(namespace, name)})
	if Code(err) == http.StatusNotFound {
		return nil, nil
	}
	return object, err
}

// checkAddress keeps a request for one object from reaching its whole collection.
func (r Resource) checkAddress(namespace, name string) error {
	if name == "" {
		return fmt.Errorf("name is required for %s.%s", r.APIVersion, r.Kind)
	}
	return r.checkNamespace(namespace)
}

func (r Resource) checkNamespace(namespace string) error {
	if r.Namespaced && namespace == "" {
		return fmt.Errorf("Namespace is required for %s.%s", r.APIVersion, r.Kind)
	}
	return nil
}

// List returns the objects that match, each with its kind and API version.
func (c *Client) List(ctx context.Context, r Resource, q Query) (objects []*value.Dict, err error) {
	query := url.Values{"limit": {pageSize}, "labelSelector": {q.Labels}, "fieldSelector": {q.Fields}}
	for {
		page, err := c.do(ctx, request{method: http.MethodGet, path: r.path(q.Namespace, ""), query: query})
		if Code(err) == http.StatusGone && query.Has("continue") {
			// The first page's snapshot has expired, and only a list in one piece is sure to be consistent.
			objects = nil
			query.Del("continue")
			query.Del("limit")
			continue
		} else if err != nil {
			return nil, err
		}
		for _, object := range Dicts(page, "items") {
			object.Set("apiVersion", r.APIVersion)
			object.Set("kind", r.Kind)
			objects = append(objects, object)
		}
		if query.Set("continue", Text(page, "metadata", "continue")); query.Get("continue") == "" {
			return objects, nil
		}
	}
}

// Delete removes an object, and returns the server's answer, or nil if there was no such object.
// Options, which may be nil, are the fields of a DeleteOptions.
func (c *Client) Delete(ctx context.Context, r Resource, namespace, name string, options *value.Dict) (*value.Dict, error) {
	if err := r.checkAddress(namespace, name); err != nil {
		return nil, err
	}
	body := value.DictOf("apiVersion", "v1", "kind", "DeleteOptions")
	body.Update(options)
	answer, err := c.do(ctx, request{method: http.MethodDelete, path: r.path(namespace, name), body: body})
	if Code(err) == http.StatusNotFound {
		return nil, nil
	}
	return answer, err
}

// MergePatch changes an object by a JSON merge patch, and returns it.
func (c *Client) MergePatch(ctx context.Context, r Resource, namespace, name string, patch *value.Dict) (*value.Dict, error) {
	if err := r.checkAddress(namespace, name); err != nil {
		return nil, err
	}
	return c.do(ctx, request{method: http.MethodPatch, path: r.path(namespace, name), body: patch, contentType: patchType("merge")})
}

// ReplacePart sends an object to one of its subresources, such as a request's approval.
func (c *Client) ReplacePart(ctx context.Context, r Resource, object *value.Dict, part string) error {
	if err := r.checkAddress(Namespace(object), Name(object)); err != nil {
		return err
	}
	_, err := c.do(ctx, request{method: http.MethodPut, path: r.path(Namespace(object), Name(object)) + "/" + part, body: object})
	return err
}

func patchType(name string) string { return "application/" + name + "-patch+json" }
