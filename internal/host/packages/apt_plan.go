package packages

import (
	"context"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
)

// aptSpec is NAME, NAME=VERSION or NAME>=VERSION. An exact version may have wildcards.
type aptSpec struct{ name, operator, version string }

func parseAptSpec(text string) aptSpec {
	name, version, found := strings.Cut(text, "=")
	if !found {
		return aptSpec{name: text}
	} else if name, atLeast := strings.CutSuffix(name, ">"); atLeast {
		return aptSpec{name, ">=", version}
	}
	return aptSpec{name, "=", version}
}

func (s aptSpec) String() string { return s.name + s.operator + s.version }

func (s aptSpec) allows(version string) bool {
	if s.operator == "=" {
		return pyre.Glob(s.version, version)
	}
	return s.operator == "" || CompareDebian(version, s.version) >= 0
}

func (s aptSpec) metBy(have stanza) bool { return have.configured() && s.allows(have["Version"]) }

// follows reports whether the spec asks for the newest version that matches its wildcards.
func (s aptSpec) follows() bool { return s.operator == "=" && IsPattern(s.version) }

// best returns the version to install, or "".
func (s aptSpec) best(o offer) string {
	if s.operator != "=" {
		if s.allows(o.candidate) {
			return o.candidate
		}
		return ""
	}
	for _, v := range o.versions {
		if v.priority >= 0 && s.allows(v.version) {
			return v.version
		}
	}
	return ""
}

// plan returns the arguments for apt-get install, and the packages that the specs stand for. It
// runs nothing if dpkg's database shows that every spec is met.
func (a *Apt) plan(ctx context.Context, status dpkgStatus, specs []aptSpec, upgrade bool) (targets, names []string, err error) {
	var open []aptSpec
	var openNames []string
	for _, spec := range specs {
		if spec.metBy(status.find(spec.name)) && !upgrade && !spec.follows() {
			names = append(names, spec.name)
		} else {
			open, openNames = append(open, spec), append(openNames, spec.name)
		}
	}
	offers, err := a.offers(ctx, openNames)
	if err != nil {
		return nil, nil, err
	}
	for _, spec := range open {
		actual, offered := spec, offers[status.key(spec.name)]
		if offered.versions == nil {
			providers, theirs, err := a.providers(ctx, status, spec.name)
			if err != nil {
				return nil, nil, err
			} else if len(providers) == 0 {
				return nil, nil, &UnknownError{spec.name}
			} else if len(providers) > 1 || !status.find(providers[0]).configured() {
				// apt chooses the provider, or says why it cannot.
				targets = append(targets, when(!a.OnlyUpgrade, strings.Replace(spec.String(), ">=", "=", 1))...)
				continue
			}
			actual.name, offered = providers[0], theirs[providers[0]]
		}
		have, best := status.find(actual.name), spec.best(offered)
		if a.OnlyUpgrade && !have.configured() {
			continue
		}
		names = append(names, actual.name)
		if !spec.metBy(have) && best == "" {
			return nil, nil, &NoCandidateError{spec.String()}
		} else if !spec.metBy(have) || ((upgrade || spec.follows()) && best != "" && best != have["Version"]) {
			targets = append(targets, a.Pin(actual.name, best))
		}
	}
	return targets, names, nil
}
