package galaxy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

const (
	maxResponse = 32 << 20
	maxPages    = 1000
)

func (s *Server) getJSON(ctx context.Context, address string, into any) error {
	var body bytes.Buffer
	if err := s.get(ctx, address, &body, maxResponse); err != nil {
		return err
	}
	if err := json.Unmarshal(body.Bytes(), into); err != nil {
		return fmt.Errorf("Failed to parse Galaxy response from '%s' as JSON: %w", redact(address), err)
	}
	return nil
}

// endpoint returns the root of one version of the API, with no final slash.
func (s *Server) endpoint(ctx context.Context, version string) (string, error) {
	if s.refusal != nil {
		return "", s.refusal
	}
	if s.endpoints == nil {
		var index struct {
			Versions map[string]string `json:"available_versions"`
		}
		s.root = strings.TrimRight(s.URL, "/") + "/"
		err := s.getJSON(ctx, s.root, &index)
		if index.Versions == nil && !strings.HasSuffix(s.root, "/api/") {
			s.root += "api/"
			if again := s.getJSON(ctx, s.root, &index); err == nil || !errors.Is(again, errNotFound) {
				err = again
			}
		}
		if err != nil {
			// A wrong URL must not pass for a collection that the server lacks.
			return "", cmp.Or(ctx.Err(), fmt.Errorf("Error when finding available api versions from %s: %s", s.Name, err.Error()))
		}
		s.endpoints = index.Versions
	}
	suffix, ok := s.endpoints[version]
	if !ok {
		return "", fmt.Errorf("the Galaxy server %s (%s) does not offer API %s, and no other is supported for this", s.Name, redact(s.URL), version)
	}
	return s.root + strings.Trim(suffix, "/"), nil
}

func (s *Server) shownRoot() string { return redact(strings.TrimSuffix(s.root, "/")) }

func resolveURL(base, reference string) (string, error) {
	parsed, err := url.Parse(base)
	if err == nil {
		parsed, err = parsed.Parse(reference)
	}
	if err != nil {
		return "", fmt.Errorf("the server gave the invalid URL %s", redact(reference))
	}
	return parsed.String(), nil
}

// getPages reads a whole list, in any of the ways that servers page one.
func getPages[T any](ctx context.Context, s *Server, address string) (all []T, err error) {
	for range maxPages {
		var page struct {
			Data, Results []T
			Links         struct{ Next string }
			Next          string
			NextLink      string `json:"next_link"`
		}
		if err := s.getJSON(ctx, address, &page); err != nil {
			return nil, err
		}
		all = slices.Concat(all, page.Data, page.Results)
		next := cmp.Or(page.Links.Next, page.NextLink, page.Next)
		if next == "" {
			return all, nil
		}
		if address, err = resolveURL(address, next); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the list at %s has more than %d pages", redact(address), maxPages)
}

type roleRelease struct {
	Version string `json:"name"`
	URL     string `json:"download_url"`
}

// findRole picks the release of a role: the newest, if version is empty.
func (s *Server) findRole(ctx context.Context, owner, name, version string) (release roleRelease, err error) {
	api, err := s.endpoint(ctx, "v1")
	if err != nil {
		return release, err
	}
	var found struct {
		Results []struct {
			ID     json.Number
			User   string `json:"github_user"`
			Repo   string `json:"github_repo"`
			Branch string `json:"github_branch"`
		}
	}
	if err := s.getJSON(ctx, api+"/roles/?"+url.Values{"owner__username": {owner}, "name": {name}}.Encode(), &found); err != nil {
		return release, err
	} else if len(found.Results) == 0 {
		return release, fmt.Errorf("- sorry, %s.%s was not found on %s.", owner, name, s.shownRoot())
	}
	role := found.Results[0]
	releases, err := getPages[roleRelease](ctx, s, api+"/roles/"+role.ID.String()+"/versions/?page_size=50")
	if err != nil {
		return release, err
	}
	var versions []string
	for _, r := range releases {
		versions = append(versions, r.Version)
	}
	if version == "" && len(versions) > 0 {
		version = slices.MaxFunc(versions, compareLoose)
	}
	release.Version = cmp.Or(version, role.Branch, "master")
	if at := slices.Index(versions, version); at >= 0 {
		release = releases[at]
	} else if len(versions) > 0 && version != "master" && version != role.Branch {
		return release, fmt.Errorf("- the specified version (%s) of %s.%s was not found in the list of available versions (%s).",
			version, owner, name, strings.Join(versions, ", "))
	}
	release.URL, err = resolveURL(api, cmp.Or(release.URL, fmt.Sprintf("https://github.com/%s/%s/archive/%s.tar.gz", role.User, role.Repo, release.Version)))
	return release, err
}

func (s *Server) versionsURL(ctx context.Context, name string) (string, error) {
	api, err := s.endpoint(ctx, "v3")
	return api + "/collections/" + strings.Replace(name, ".", "/", 1) + "/versions/", err
}

// collectionVersions is empty if the server does not have the collection.
func (s *Server) collectionVersions(ctx context.Context, name string) (versions []string, err error) {
	address, err := s.versionsURL(ctx, name)
	if err != nil {
		return nil, err
	}
	listed, err := getPages[struct{ Version string }](ctx, s, address+"?limit=100")
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	for _, entry := range listed {
		if isSemantic(entry.Version) { // it becomes part of URLs and file names
			versions = append(versions, entry.Version)
		}
	}
	return versions, err
}

type collectionRelease struct {
	Href     string
	URL      string `json:"download_url"`
	Artifact struct{ SHA256 string }
	Metadata struct{ Dependencies map[string]string }
}

func (s *Server) collectionRelease(ctx context.Context, name, version string) (*collectionRelease, error) {
	address, err := s.versionsURL(ctx, name)
	if err != nil {
		return nil, err
	}
	address += version + "/"
	release := &collectionRelease{Href: address}
	if err := s.getJSON(ctx, address, release); err != nil {
		return nil, err
	}
	release.URL, err = resolveURL(address, release.URL)
	return release, err
}
