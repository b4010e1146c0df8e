package packages

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
)

// offer is what apt's indexes say of one name. A virtual package has no versions.
type offer struct {
	candidate string
	versions  []offeredVersion // newest first
}

type offeredVersion struct {
	version  string
	priority int
	source   string // the first index that has it
}

func (a *Apt) cache(ctx context.Context, command string, names ...string) (string, error) {
	out, err := a.run(ctx, []string{"apt-cache", "-o", "APT::Cmd::Pattern-Only=true"},
		when(a.Release != "", "-o", "APT::Default-Release="+a.Release), []string{command, "--"}, names)
	return out.Stdout, err
}

// offers is keyed as dpkgStatus is.
func (a *Apt) offers(ctx context.Context, names []string) (map[string]offer, error) {
	if len(names) == 0 {
		return nil, nil
	}
	text, err := a.cache(ctx, "policy", names...)
	return parsePolicy(text), err
}

func parsePolicy(text string) map[string]offer {
	offers := map[string]offer{}
	var name string
	for _, line := range lines(text) {
		o, words := offers[name], strings.Fields(strings.TrimPrefix(line, " ***"))
		switch {
		case line[0] != ' ':
			name = strings.TrimSuffix(line, ":")
			o = offer{}
		case len(words) < 2:
		case words[0] == "Candidate:" && words[1] != "(none)":
			o.candidate = words[1]
		case strings.HasPrefix(line, "      ") && o.versions != nil:
			if last := &o.versions[len(o.versions)-1]; last.source == "" {
				last.source = strings.Join(words[1:], " ")
			}
		case strings.HasPrefix(line, "     ") || strings.HasPrefix(line, " ***"):
			priority, _ := strconv.Atoi(words[1])
			o.versions = append(o.versions, offeredVersion{version: words[0], priority: priority})
		}
		offers[name] = o
	}
	return offers
}

// Candidate implements Manager.
func (a *Apt) Candidate(ctx context.Context, name string) (string, error) {
	status, err := readDpkgStatus()
	if err != nil {
		return "", err
	}
	offers, err := a.offers(ctx, []string{name})
	return offers[status.key(name)].candidate, err
}

// providers returns the packages whose candidates provide a virtual one.
func (a *Apt) providers(ctx context.Context, status dpkgStatus, name string) ([]string, map[string]offer, error) {
	text, err := a.cache(ctx, "showpkg", name)
	if err != nil || !strings.HasPrefix(text, "Package: "+status.key(name)+"\n") {
		return nil, nil, err
	}
	_, list, _ := strings.Cut(text, "\nReverse Provides:")
	list, _, _ = strings.Cut(list, "\nPackage: ")
	var names []string
	versions := map[string][]string{}
	for _, line := range lines(list) {
		if words := strings.Fields(line); len(words) > 1 {
			if versions[words[0]] == nil {
				names = append(names, words[0])
			}
			versions[words[0]] = append(versions[words[0]], words[1])
		}
	}
	offers, err := a.offers(ctx, names)
	return slices.DeleteFunc(names, func(n string) bool { return !slices.Contains(versions[n], offers[n].candidate) }), offers, err
}

// expand replaces each spec whose name has wildcards by the names that match, of any version.
func (a *Apt) expand(ctx context.Context, specs []string) ([]aptSpec, error) {
	var expanded []aptSpec
	var known []string
	for _, text := range specs {
		spec := parseAptSpec(text)
		if !IsPattern(spec.name) {
			expanded = append(expanded, spec)
			continue
		}
		if known == nil {
			names, err := a.cache(ctx, "pkgnames")
			if err != nil {
				return nil, err
			}
			known = slices.Sorted(slices.Values(lines(names)))
		}
		matches, err := a.matching(ctx, spec.name, known)
		if err != nil {
			return nil, err
		} else if matches == nil {
			return nil, &UnknownError{spec.name}
		}
		expanded = append(expanded, matches...)
	}
	return expanded, nil
}

func (a *Apt) matching(ctx context.Context, pattern string, known []string) (matches []aptSpec, err error) {
	suffixes := []string{""}
	if strings.Contains(pattern, ":") {
		foreign, err := a.query(ctx, "dpkg", "--print-foreign-architectures")
		if err != nil {
			return nil, err
		}
		for _, arch := range lines(foreign) {
			suffixes = append(suffixes, ":"+arch)
		}
	}
	var names []string
	for _, name := range known {
		for _, suffix := range suffixes {
			if pyre.Glob(pattern, name+suffix) {
				names = append(names, name+suffix)
			}
		}
	}
	offers, err := a.offers(ctx, names)
	for _, name := range names {
		if offers[name].versions != nil {
			matches = append(matches, aptSpec{name: name})
		}
	}
	return matches, err
}

// Provenance is what the indexes say of an installed version.
type Provenance struct{ Origin, Section string }

// Provenances returns one for each package's name.
func (a *Apt) Provenances(ctx context.Context, installed []Package) (map[string]Provenance, error) {
	status, err := readDpkgStatus()
	if err != nil || len(installed) == 0 {
		return nil, err
	}
	var names, pinned []string
	for _, p := range installed {
		names, pinned = append(names, p.Name), append(pinned, a.Pin(p.Name, p.Version))
	}
	origins, err := a.origins(ctx)
	if err != nil {
		return nil, err
	}
	offers, err := a.offers(ctx, names)
	if err != nil {
		return nil, err
	}
	// An archive may file a package under another section than the package itself names.
	records, err := a.cache(ctx, "show", pinned...)
	sections := map[string]string{}
	for _, record := range slices.Backward(parseStanzas(records)) {
		sections[status.keyOf(record)] = record["Section"]
	}
	all := map[string]Provenance{}
	for _, p := range installed {
		found := Provenance{Section: sections[p.Name]}
		for _, v := range offers[p.Name].versions {
			if v.version == p.Version && found.Origin == "" {
				found.Origin = origins[v.source]
			}
		}
		all[p.Name] = found
	}
	return all, err
}

// origins returns the publisher of each index.
func (a *Apt) origins(ctx context.Context) (map[string]string, error) {
	text, err := a.cache(ctx, "policy")
	origins := map[string]string{}
	var source string
	for _, line := range lines(text) {
		if release, ok := strings.CutPrefix(line, "     release "); ok {
			for field := range strings.SplitSeq(release, ",") {
				if origin, ok := strings.CutPrefix(field, "o="); ok {
					origins[source] = origin
				}
			}
		} else if words := strings.Fields(line); len(words) > 1 {
			source = strings.Join(words[1:], " ")
		}
	}
	return origins, err
}
