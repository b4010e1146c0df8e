package kube

import (
	"context"
	"net/http"
	"net/url"

	"github.com/slipway-project/slipway/internal/value"
)

// Log returns the log of one of a pod's containers. The query holds the fields of a PodLogOptions.
func (c *Client) Log(ctx context.Context, namespace, pod string, query url.Values) (string, error) {
	if err := Pods().checkAddress(namespace, pod); err != nil {
		return "", err
	}
	answer, err := c.do(ctx, request{method: http.MethodGet, path: Pods().path(namespace, pod) + "/log", query: query, wantsText: true})
	return answer.GetString(textKey), err
}

// Scale sets the number of an object's replicas.
func (c *Client) Scale(ctx context.Context, r Resource, object *value.Dict, replicas int64) error {
	path, patch := r.path(Namespace(object), Name(object))+"/scale", value.DictOf("spec", value.DictOf("replicas", replicas))
	_, err := c.do(ctx, request{method: http.MethodPatch, path: path, body: patch, contentType: patchType("merge")})
	return err
}

// Patch changes an object by a patch of the type "json", which is a list, or "strategic-merge". It returns the object.
func (c *Client) Patch(ctx context.Context, r Resource, object *value.Dict, kind string, patch value.Value) (*value.Dict, error) {
	change := request{method: http.MethodPatch, path: r.path(Namespace(object), Name(object)), contentType: patchType(kind)}
	if operations, isList := patch.(*value.List); isList {
		change.operations = operations
	} else {
		change.body, _ = patch.(*value.Dict)
	}
	return c.do(ctx, change)
}

// Version returns what the server says of its release.
func (c *Client) Version(ctx context.Context) (*value.Dict, error) {
	return c.do(ctx, request{method: http.MethodGet, path: "/version"})
}

// Server returns the server's address, and whether its certificate is checked.
func (c *Client) Server() (address string, isVerified bool) {
	return c.config.Server, !c.config.Insecure
}

// API is one version of a group, as discovery describes it.
type API struct {
	// Version has the group in front, if there is one.
	Version     string
	IsPreferred bool
	// Resources includes subresources, whose names have a slash.
	Resources []*value.Dict
}

// APIs lists all that the server offers. An aggregated API that is down has no resources.
func (c *Client) APIs(ctx context.Context) ([]API, error) {
	listing, err := c.do(ctx, request{method: http.MethodGet, path: "/apis"})
	if err != nil {
		return nil, err
	}
	apis := []API{{Version: "v1", IsPreferred: true}}
	for _, group := range Dicts(listing, "groups") {
		for _, offered := range Dicts(group, "versions") {
			version := offered.GetString("groupVersion")
			apis = append(apis, API{Version: version, IsPreferred: version == Text(group, "preferredVersion", "groupVersion")})
		}
	}
	hasty := *c
	hasty.Patience = 0
	for i := range apis {
		served, err := hasty.do(ctx, request{method: http.MethodGet, path: versionPath(apis[i].Version)})
		if err != nil && Code(err) != http.StatusServiceUnavailable {
			return nil, err
		}
		apis[i].Resources = Dicts(served, "resources")
	}
	return apis, nil
}
