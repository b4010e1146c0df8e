package cluster

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/cluster/keyring"
	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// safeguards is how far one run of up.yml takes the two safeguards that a running cluster cannot get in one step.
type safeguards struct {
	keys keyring.Change
	// awaited are the kubelets that must get a certificate before the API servers can verify any.
	awaited []string
}

// keysWanted says what a run is to do about the Secrets' keys.
type keysWanted struct {
	rotate bool
	// restored are the keys of the backup, in a restore.
	restored keyring.Ring
}

// setting returns one key of a blueprint's setting that is a mapping, if the operator has given it.
func (s *Session) setting(p *plan.Plan, name, key string) value.Value {
	return s.result(p.First, name).Get(key)
}

func (s *Session) hasOwnEncryption(p *plan.Plan) bool {
	return s.setting(p, "slipway_apiserver_args", "encryption-provider-config") != nil
}

// planSafeguards adds what the control planes are to have to the facts.
func (s *Session) planSafeguards(p *plan.Plan, facts *value.Dict, wanted keysWanted) (g safeguards, err error) {
	if err := s.checkSwap(p); err != nil {
		return g, err
	}
	if g.keys, err = s.planKeys(p, wanted); err != nil {
		return g, err
	}
	rings := &value.Dict{}
	for _, n := range p.ControlPlanes() {
		if ring := g.keys.Rings[n.Name]; ring != nil {
			rings.Set(n.Name, base64.StdEncoding.EncodeToString(ring.Text()))
			facts.GetDict("nodes").GetDict(n.Name).Set("keys_state", ring.State())
		}
	}
	verifies := s.setting(p, "slipway_kubelet_config", "serverTLSBootstrap") != false
	if verifies && (!p.VerifiesKubelets() || wanted.restored != nil) {
		g.awaited = p.UnverifiedKubelets()
		if isUnseen := p.Registered == nil && (!p.IsFounding || wanted.restored != nil); isUnseen && len(s.Spec.Pools)+len(s.leftOut) > 0 {
			g.awaited = append(g.awaited, "the nodes that were not asked")
		}
	}
	facts.Update(value.DictOf("keyrings", rings, "final_keyring", base64.StdEncoding.EncodeToString(g.keys.Final.Text()),
		"verifies_kubelets", verifies && len(g.awaited) == 0))
	return g, nil
}

func (s *Session) planKeys(p *plan.Plan, wanted keysWanted) (keyring.Change, error) {
	if s.hasOwnEncryption(p) && wanted.rotate {
		return keyring.Change{}, diag.Errorf(s.Spec.Pos("vars", "slipway_apiserver_args"),
			"the cluster has an EncryptionConfiguration of your own").
			WithHint("rotate its keys yourself; 'control_plane: {files: ...}' sends it to every control plane")
	} else if s.hasOwnEncryption(p) {
		return keyring.Change{Stage: keyring.Settled}, nil
	}
	if wanted.restored != nil { // whatever keys the hosts have are for data that is set aside
		servers := map[string]keyring.Server{}
		for _, n := range p.ControlPlanes() {
			servers[n.Name] = keyring.Server{}
		}
		return keyring.Next(servers, wanted.restored, false), nil
	}
	servers, err := p.Servers()
	if err != nil {
		return keyring.Change{}, err
	}
	return keyring.Next(servers, nil, wanted.rotate), nil
}

// checkSwap takes the operator's own failSwapOn as word that swap is safe, as it is if it is encrypted.
func (s *Session) checkSwap(p *plan.Plan) error {
	var mistakes diag.List
	for _, n := range p.Nodes {
		if n.Found.MaySwapSecrets() && s.setting(p, "slipway_kubelet_config", "failSwapOn") != false {
			spec.Note(&mistakes, n.Pos(), "%s has swap, to which Linux %s may write pods' Secrets", n.Name, n.Found.Fact("kernel")).
				WithHint("run 'swapoff -a' and take it out of /etc/fstab, or use Linux 6.4; " +
					"if it is encrypted, set failSwapOn: false in slipway_kubelet_config")
		}
	}
	return spec.InOrder(mistakes)
}

// announceSafeguards says what a running cluster is about to get. It reports whether any of that could cut traffic.
func (s *Session) announceSafeguards(w *work) (isRisky bool) {
	p, supplies := w.plan, w.supplies
	if s.policies(supplies) == "kept" && !hasEnforcer(p) {
		s.Console.Warn("This bundle is from before Slipway enforced NetworkPolicies, so nothing will. " +
			"Make a new one with 'slipway cluster bundle'.")
	}
	if p.IsFounding {
		return false
	}
	risk := func(holds bool, text string) {
		if holds {
			s.Console.Print(ui.Red, "May cut traffic: "+text)
			isRisky = true
		}
	}
	first := p.Node(p.First).Found
	isUnguarded := slices.ContainsFunc(p.Nodes, func(n *plan.Node) bool { return n.Found.Has("file", "/opt/slipway/pod-network.sh") }) ||
		first.Fact("steward") == ""
	risk(isUnguarded, "only nodes will reach pods, the tunnel, etcd and kubelet. "+
		"List other machines that must under 'network: {trusted: ...}'")
	risk(isUnguarded && len(p.ControlPlanes()) == 1, "the only API server restarts. Pods go on running")
	risk(isUnguarded && s.Spec.Addons.Traefik, "Traefik restarts, on one node at a time")
	left := w.pools.losingIngress()
	risk(len(left) > 0, "Traefik leaves the pools that do not have 'ingress: true': "+listed(left))
	risk(first.HasIdlePolicies && s.policies(supplies) == "on", "the cluster's NetworkPolicies, which nothing has enforced, take effect")
	had := first.Fact("encryption-provider-config")
	risk(had != "" && !usesKeyring(p.Node(p.First)) && !s.hasOwnEncryption(p),
		"Slipway's keys replace "+had+". A Secret that is still encrypted with that can no longer be read")
	if w.keys.Stage != keyring.Settled {
		s.Console.Print(ui.Green, "To encrypt with a new key: every Secret")
	}
	return isRisky
}

// dropOlderKeys follows a run after which every API server writes with the newest key.
func (s *Session) dropOlderKeys(ctx context.Context, g safeguards, facts *value.Dict) error {
	if g.keys.Stage != keyring.Switch || s.Project.CheckMode {
		return nil
	}
	return s.play(ctx, "secrets.yml", facts, s.Progress)
}

// finishSafeguards runs up.yml once more, if the run before could only prepare for a safeguard.
func (s *Session) finishSafeguards(ctx context.Context, before safeguards, supplies supply.Supplies) error {
	if before.keys.Stage != keyring.Spread && len(before.awaited) == 0 || s.Project.CheckMode {
		return nil
	}
	site, err := s.look(ctx)
	if err != nil {
		return err
	}
	p, err := plan.Up(site)
	if err != nil {
		return err
	}
	if len(p.Leaving) > 0 { // the API was down when the operator was asked
		return diag.Errorf(diag.Pos{}, "%s is still in the cluster, but not in the file", p.Leaving[0].Name).WithHint("run 'slipway cluster up'")
	}
	w, err := s.prepare(ctx, p, supplies, keysWanted{})
	if err != nil {
		return err
	}
	if len(w.awaited) > 0 {
		s.Console.Warn(fmt.Sprintf("The API servers verify no kubelet until these have a certificate from the cluster: %s. "+
			"Replace a pool's machines, and run 'up' again.", listed(w.awaited)))
		if w.keys.Stage == keyring.Settled {
			return nil
		}
	}
	if err := s.playUp(ctx, w); err != nil {
		return err
	}
	return s.dropOlderKeys(ctx, w.safeguards, w.facts)
}
