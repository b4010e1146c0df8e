package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// Resource is a kind of object that a server serves.
type Resource struct {
	APIVersion, Kind, Plural string
	Namespaced               bool
	// hasStatus is set if a write to the object itself leaves its status alone.
	hasStatus bool
	// nicknames are the singular and the short names.
	nicknames []string
}

// Pods is served by every server, so it needs no discovery.
func Pods() Resource {
	return Resource{APIVersion: "v1", Kind: "Pod", Plural: "pods", Namespaced: true, hasStatus: true}
}

// Nodes is served by every server, so it needs no discovery.
func Nodes() Resource {
	return Resource{APIVersion: "v1", Kind: "Node", Plural: "nodes", hasStatus: true}
}

// UnknownKindError says that a server does not serve a kind.
type UnknownKindError struct{ APIVersion, Kind string }

func (e *UnknownKindError) Error() string {
	return fmt.Sprintf("Failed to find exact match for %s.%s by [kind, name, singularName, shortNames]", e.APIVersion, e.Kind)
}

// Resource finds a kind, which may also be given by its plural, singular or short name. Only that API
// version is asked about: once, and again whenever it lacks the kind. A version without a group
// that the core group cannot satisfy is looked for in every group.
func (c *Client) Resource(ctx context.Context, apiVersion, kind string) (Resource, error) {
	if found, ok := pick(c.served[apiVersion], kind); ok {
		return found, nil
	}
	served, err := c.discover(ctx, apiVersion)
	if found, ok := pick(served, kind); ok || err != nil {
		return found, err
	}
	if !strings.Contains(apiVersion, "/") {
		if served, err = c.discoverInGroups(ctx, apiVersion); err != nil {
			return Resource{}, err
		} else if found, ok := pick(served, kind); ok {
			return found, nil
		}
	}
	return Resource{}, &UnknownKindError{apiVersion, kind}
}

// pick returns the one resource with that name.
func pick(served []Resource, name string) (Resource, bool) {
	matches := slices.DeleteFunc(slices.Clone(served), func(r Resource) bool {
		return r.Kind != name && r.Plural != name && !slices.Contains(r.nicknames, name)
	})
	if len(matches) != 1 || name == "" {
		return Resource{}, false
	}
	return matches[0], true
}

func (c *Client) discover(ctx context.Context, apiVersion string) (served []Resource, err error) {
	if apiVersion == "" {
		return nil, nil
	}
	listing, err := c.do(ctx, request{method: http.MethodGet, path: versionPath(apiVersion)})
	if err != nil && Code(err) != http.StatusNotFound {
		return nil, err
	}
	withStatus := map[string]bool{}
	for _, item := range Dicts(listing, "resources") {
		if plural, ok := strings.CutSuffix(item.GetString("name"), "/status"); ok {
			withStatus[plural] = true
		}
	}
	for _, item := range Dicts(listing, "resources") {
		if plural := item.GetString("name"); !strings.Contains(plural, "/") {
			served = append(served, Resource{apiVersion, item.GetString("kind"), plural, item.Get("namespaced") == true,
				withStatus[plural], append(value.Strings(item.Get("shortNames")), item.GetString("singularName"))})
		}
	}
	c.served[apiVersion] = served
	return served, nil
}

func (c *Client) discoverInGroups(ctx context.Context, version string) (served []Resource, err error) {
	listing, err := c.do(ctx, request{method: http.MethodGet, path: "/apis"})
	if err != nil {
		return nil, err
	}
	// An aggregated API that is down must not hold up the search.
	hasty := *c
	hasty.Patience = 0
	for _, group := range Dicts(listing, "groups") {
		for _, offered := range Dicts(group, "versions") {
			if offered.GetString("version") != version {
				continue
			}
			more, known := c.served[offered.GetString("groupVersion")]
			if !known {
				if more, err = hasty.discover(ctx, offered.GetString("groupVersion")); err != nil && Code(err) != http.StatusServiceUnavailable {
					return nil, err
				}
			}
			served = append(served, more...)
		}
	}
	return served, nil
}

func versionPath(apiVersion string) string {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return "/apis/" + segment(group) + "/" + segment(version)
	}
	return "/api/" + segment(apiVersion)
}

// segment keeps a name from reaching another path.
func segment(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.ReplaceAll(name, ".", "%252E")
	}
	return url.PathEscape(strings.ReplaceAll(name, "/", "%2F"))
}

func (r Resource) path(namespace, name string) string {
	path := versionPath(r.APIVersion)
	if r.Namespaced && namespace != "" {
		path += "/namespaces/" + segment(namespace)
	}
	if path += "/" + segment(r.Plural); name != "" {
		path += "/" + segment(name)
	}
	return path
}
