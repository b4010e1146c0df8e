package cluster

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/lab"
)

// Starter is the text of a cluster's file for all of the lab's hosts.
func (l *Lab) Starter(name string) string {
	var machines []spec.Machine
	for _, h := range l.Hosts {
		machines = append(machines, spec.Machine{Name: h.Name, Address: l.Address(h).String()})
	}
	return spec.Starter(name, l.SpareAddress().String(), machines)
}

// moveToLab replaces every address in the file with one of the lab's.
func (s *Session) moveToLab() error {
	var mistakes diag.List
	for _, h := range s.Spec.Hosts {
		if standIn, err := s.Lab.Host(h.Name); err != nil {
			mistakes = append(mistakes, diag.Errorf(h.Pos(), "the lab has no host '%s'", h.Name).
				WithHint("add it with: slipway lab up --name %s %s", s.Lab.Name, h.Name))
		} else {
			h.Address, h.NodeAddress = s.Lab.Address(standIn).String(), netip.Addr{}
		}
	}
	api := &s.Spec.API
	if given, _ := netip.ParseAddr(api.Address); api.Address != "" && !s.Lab.Subnet.Contains(given) {
		if api.Address = s.Lab.SpareAddress().String(); !api.IsFloating {
			api.IsFloating, api.Port = true, spec.BalancerPort
		}
	}
	if len(mistakes) > 0 {
		return mistakes
	}
	return nil
}

// LabBundle is where a lab's cluster looks for a bundle when its file names no source.
func LabBundle(store lab.Store, version spec.Version) string {
	return filepath.Join(store.CacheDir(), "cluster-"+version.String()+".tar")
}

// DebianPackages returns the folder of a repository with all that a node needs on that release of Debian.
func DebianPackages(ctx context.Context, store lab.Store, release int) (string, error) {
	return store.Packages(ctx, release, append(supply.NodePackages(), supply.BalancerPackages()...))
}

// gather finds the supplies. An offline lab's hosts cannot download, so they get a bundle, made if need be.
func (s *Session) gather(ctx context.Context) (supply.Supplies, error) {
	source := s.Spec.Source
	if s.Lab == nil || source.Bundle != "" && source.Bundle != LabBundle(s.Lab.Store, s.Spec.Version) ||
		source.Bundle == "" && (s.Lab.Online || s.Lab.isOnSubnet(source.Mirror)) {
		return s.Cache.Gather(ctx, s.Spec)
	}
	supplies, err := s.gatherForLab(ctx)
	if release := s.Lab.Debian; err == nil && release != 0 && release != lab.DefaultDebian {
		supplies.Packages, err = DebianPackages(ctx, s.Lab.Store, release)
	}
	return supplies, err
}

func (s *Session) gatherForLab(ctx context.Context) (supply.Supplies, error) {
	source := &s.Spec.Source
	source.Bundle = LabBundle(s.Lab.Store, s.Spec.Version)
	supplies, stale := s.Cache.Gather(ctx, s.Spec)
	if stale == nil {
		return supplies, nil
	} else if _, err := os.Stat(source.Bundle); err != nil {
		stale = nil
	}
	s.Cache.Progress("making a bundle for the lab's hosts, which have no network; this is done once")
	packages, err := DebianPackages(ctx, s.Lab.Store, lab.DefaultDebian)
	if err == nil {
		err = s.Cache.Pack(ctx, supply.Order{Spec: s.Spec, Architecture: runtime.GOARCH, Packages: packages}, source.Bundle)
	}
	if err != nil && ctx.Err() == nil {
		return supplies, diag.Errorf(diag.Pos{}, "%v", errors.Join(stale, err)).
			WithHint("name a bundle with --bundle, or make one from the package registries with 'make lab-bundle' in Slipway's source")
	} else if err != nil {
		return supplies, err
	}
	return s.Cache.Gather(ctx, s.Spec)
}

func (l *Lab) isOnSubnet(mirror string) bool {
	parsed, err := url.Parse(mirror)
	if err != nil {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	return l.Subnet.Contains(address)
}
