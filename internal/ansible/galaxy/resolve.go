package galaxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const maxResolverSteps = 100_000

// demand is a requirement for one named collection, and who made it.
type demand struct {
	name, text string
	versions   versionRange
	// server is the requirement's own source, and only is the tarball or folder that it points at.
	server string
	only   *Collection
	parent *Collection
}

func (d demand) allows(c *Collection) bool {
	return d.versions.allows(c.Version) && (d.only == nil || (d.only.Version == c.Version && c.server == nil))
}

func (d demand) String() string {
	if d.parent == nil {
		return fmt.Sprintf("* %s:%s (direct request)", d.name, d.text)
	}
	return fmt.Sprintf("* %s:%s (dependency of %s)", d.name, d.text, d.parent)
}

// conflict is demands that cannot all be met. Only another version of a culprit can help.
type conflict struct {
	demands  []demand
	culprits map[string]bool
}

func (c *conflict) Error() string {
	lines := []string{"Failed to resolve the requested dependencies map. Could not satisfy the following requirements:"}
	for _, d := range c.demands {
		lines = append(lines, d.String())
	}
	return strings.Join(lines, "\n")
}

func conflictOver(name string, all []demand) *conflict {
	c := &conflict{culprits: map[string]bool{name: true}}
	for _, d := range all {
		if d.name == name {
			if c.demands = append(c.demands, d); d.parent != nil {
				c.culprits[d.parent.Name] = true
			}
		}
	}
	return c
}

// resolver searches depth first, newest version first, and jumps back to the choice that caused a conflict.
type resolver struct {
	*Client
	// preferred are the installed collections that may stay.
	preferred map[string]*Collection
	offered   map[[2]string][]*Collection
	fetched   map[Requirement][]*Collection
	steps     int
}

func (c *Client) newResolver() *resolver {
	return &resolver{Client: c, offered: map[[2]string][]*Collection{}, fetched: map[Requirement][]*Collection{}}
}

func (r *resolver) demandsOf(ctx context.Context, requirements []Requirement, parent *Collection) (demands []demand, err error) {
	for _, requirement := range requirements {
		var versions versionRange
		if requirement.Type != fromGit {
			if versions, err = parseRange(cmp.Or(requirement.Version, anyVersion)); err != nil {
				return nil, err
			}
		}
		if requirement.Type == fromGalaxy {
			demands = append(demands, demand{name: requirement.Name, text: requirement.Version, versions: versions, server: requirement.Source, parent: parent})
			continue
		}
		if r.fetched[requirement] == nil {
			if r.fetched[requirement], err = r.fetchSource(ctx, requirement); err != nil {
				return nil, err
			}
		}
		for _, found := range r.fetched[requirement] {
			demands = append(demands, demand{name: found.Name, text: cmp.Or(requirement.Version, found.Version), versions: versions, only: found, parent: parent})
		}
	}
	return demands, nil
}

func (r *resolver) dependenciesOf(ctx context.Context, c *Collection) (demands []demand, err error) {
	if c.server != nil && c.release == nil {
		if c.release, err = c.server.collectionRelease(ctx, c.Name, c.Version); err != nil {
			return nil, err
		}
		c.dependencies = c.release.Metadata.Dependencies
	}
	if r.NoDeps {
		return nil, nil
	}
	var requirements []Requirement
	for _, name := range slices.Sorted(maps.Keys(c.dependencies)) {
		requirement, err := Requirement{Name: name, Version: c.dependencies[name]}.completed()
		if err == nil && c.server != nil && requirement.Type != fromGalaxy {
			err = invalidCollectionName(name) // a server may not point at this machine's files
		}
		if err != nil {
			return nil, fmt.Errorf("in the dependencies of %s: %w", c, err)
		}
		requirements = append(requirements, requirement)
	}
	return r.demandsOf(ctx, requirements, c)
}

// onServers returns every version on offer, newest first. Of equal ones, the earlier server's is kept.
func (r *resolver) onServers(ctx context.Context, name, source string) ([]*Collection, error) {
	all, asked := r.offered[[2]string{name, source}]
	if asked || r.Offline {
		return all, nil
	}
	servers := r.Servers
	if source != "" {
		servers = []*Server{r.anonymous(source)}
		for _, server := range slices.Backward(r.Servers) {
			if server.Name == source || strings.TrimRight(server.URL, "/") == strings.TrimRight(source, "/") {
				servers[0] = server
			}
		}
	}
	for _, server := range servers {
		versions, err := server.collectionVersions(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, version := range versions {
			all = append(all, &Collection{Name: name, Version: version, server: server})
		}
	}
	slices.SortStableFunc(all, newestFirst)
	all = slices.CompactFunc(all, func(a, b *Collection) bool { return a.Version == b.Version })
	r.offered[[2]string{name, source}] = all
	return all, nil
}

func newestFirst(a, b *Collection) int { return compareSemantic(b.Version, a.Version) }

// candidates yields the versions to try. A server is asked only once the installed one has been ruled out.
func (r *resolver) candidates(ctx context.Context, demands []demand) func(func(*Collection, error) bool) {
	return func(yield func(*Collection, error) bool) {
		name, source, allowPre := demands[0].name, "", r.Pre
		for _, d := range demands {
			if d.only != nil {
				yield(d.only, nil)
				return
			}
			source, allowPre = cmp.Or(source, d.server), allowPre || slices.ContainsFunc(d.versions, bound.isExact)
		}
		installed := r.preferred[name]
		if installed != nil && !r.Upgrade && !yield(installed, nil) {
			return
		}
		offered, err := r.onServers(ctx, name, source)
		if err != nil {
			yield(nil, err)
			return
		}
		offered = slices.DeleteFunc(slices.Clone(offered), func(c *Collection) bool { return !allowPre && isPrerelease(c.Version) })
		if installed != nil && r.Upgrade {
			offered = slices.Insert(offered, 0, installed)
			slices.SortStableFunc(offered, newestFirst)
		}
		for _, candidate := range offered {
			if !yield(candidate, nil) {
				return
			}
		}
	}
}

// solve extends chosen until every demand is met.
func (r *resolver) solve(ctx context.Context, demands []demand, chosen []*Collection) ([]*Collection, error) {
	if r.steps++; r.steps > maxResolverSteps {
		return nil, fmt.Errorf("the dependencies were not resolved in %d steps; narrow the version ranges", maxResolverSteps)
	}
	open, pinned := "", false
	for _, d := range demands {
		if at := slices.IndexFunc(chosen, func(c *Collection) bool { return c.Name == d.name }); at < 0 {
			// Tarballs and folders go first: they leave no choice, and may point at more of their kind.
			if open == "" || (d.only != nil && !pinned) {
				open, pinned = d.name, d.only != nil
			}
		} else if !d.allows(chosen[at]) {
			return nil, conflictOver(d.name, demands)
		}
	}
	if open == "" {
		return chosen, ctx.Err()
	}
	failure := conflictOver(open, demands)
	own, explained := failure.demands, false
	for candidate, err := range r.candidates(ctx, own) {
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(own, func(d demand) bool { return !d.allows(candidate) }) {
			continue
		}
		more, err := r.dependenciesOf(ctx, candidate)
		if err != nil {
			return nil, err
		}
		solution, err := r.solve(ctx, slices.Concat(demands, more), append(slices.Clip(chosen), candidate))
		deeper, isConflict := errors.AsType[*conflict](err)
		if !isConflict || !deeper.culprits[open] {
			return solution, err
		}
		if maps.Copy(failure.culprits, deeper.culprits); !explained {
			failure.demands, explained = deeper.demands, true
		}
	}
	return nil, failure
}
