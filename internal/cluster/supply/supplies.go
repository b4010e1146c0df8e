package supply

import (
	"context"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/diag"
)

// Supplies is what the controller holds for a cluster before any host is changed.
type Supplies struct {
	// Bundle is nil if the hosts download for themselves.
	Bundle *Bundle
	// Manifests gives the paths of third parties' manifests, by what they install.
	Manifests map[string]string
	// Packages is the folder of the bundle's apt repository, if it has one.
	Packages string
}

// IsOld reports whether the bundle has format 1, and so neither the pinned runtime nor kube-router.
func (s Supplies) IsOld() bool { return s.Bundle != nil && s.Bundle.Format == 1 }

// Gather opens the cluster's bundle and checks that nothing is missing from it, or else downloads the manifests.
func (c Cache) Gather(ctx context.Context, s *spec.Spec) (supplies Supplies, err error) {
	supplies.Manifests = map[string]string{}
	if s.Network.Manifest != "" {
		supplies.Manifests[s.Network.Plugin] = s.Network.Manifest
	}
	if s.Source.Bundle == "" {
		for name, d := range manifests(s) {
			if supplies.Manifests[name], err = c.fetch(ctx, d); err != nil {
				return supplies, err
			}
		}
		return supplies, nil
	}
	pos := s.Pos("source", "bundle")
	b, err := c.OpenBundle(s.Source.Bundle)
	if err != nil {
		return supplies, diag.At(pos, err)
	}
	var mistakes diag.List
	need := func(has bool, what string) {
		if !has {
			mistakes = append(mistakes, diag.Errorf(pos, "the bundle %s lacks %s", s.Source.Bundle, what).
				WithHint("make a new one with 'slipway cluster bundle'"))
		}
	}
	need(b.Version == s.Version.String(), "Kubernetes "+s.Version.String()+"; it holds "+b.Version)
	supplies.Bundle = b
	programs := Programs(s, b.Architecture)
	if !supplies.IsOld() {
		programs = append(programs, RuntimeDownloads(s, b.Architecture)...)
	}
	for _, d := range programs {
		need(b.Path(d.Name) != "", d.Name)
	}
	for name, d := range manifests(s) {
		supplies.Manifests[name] = b.Path(d.Name)
		need(b.Path(d.Name) != "", d.Name)
	}
	for _, given := range wantedImages(s) {
		image, err := fullName(s, given)
		if err != nil {
			return supplies, err
		}
		need(b.HasImage(image) || image == PolicyImage && supplies.IsOld(), image)
	}
	if b.Path(packagesIndex) != "" {
		supplies.Packages = filepath.Dir(b.Path(packagesIndex))
	}
	if len(mistakes) > 0 {
		return supplies, mistakes
	}
	return supplies, nil
}
