package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/pki"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
)

// prepareCertificate applies a signing policy. With a ca_server, it takes the public key there and
// brings back the certificate, so that neither private key leaves its host.
func prepareCertificate(ctx context.Context, j *job) error {
	server, policyName := j.args.GetString("ca_server"), j.args.GetString("signing_policy")
	switch {
	case server != "" && policyName == "":
		return errors.New("signing_policy must be specified if ca_server is.")
	case policyName == "":
		return nil
	case server == "":
		policy, err := signingPolicy(ctx, j.Minion, policyName)
		j.args.Update(policy)
		return err
	case j.args.Get("public_key") == nil:
		return errors.New("public_key must be specified if ca_server is.")
	}
	found, err := j.Minion.Peers(ctx, value.NewList(server), "list")
	if err != nil || len(found) != 1 {
		return cmp.Or(err, fmt.Errorf("the ca_server '%s' is not in the inventory", server))
	}
	authority := found[0]
	policy, err := signingPolicy(ctx, authority, policyName)
	if err != nil {
		return err
	}
	if err := permits(ctx, policy, j.Minion, policyName); err != nil {
		return err
	}
	own, err := askAgent(ctx, j.Minion, minion.ReadRequest, j.Name, j.args.Get("public_key"))
	if err != nil {
		return err
	}
	key, err := pki.PublicKey(own.GetString("public_key")) // a host's answer must not name a file on the CA
	if err != nil {
		return err
	}
	request := value.DictOf("public_key", pki.Encode("PUBLIC KEY", key))
	for _, arg := range minion.CertificateArguments() {
		request.Set(arg, j.args.Get(arg))
	}
	request.Update(policy)
	verdict, err := askAgent(ctx, authority, minion.Sign, j.Name, own.Get("present"), request, j.Test)
	if err != nil {
		return fmt.Errorf("%s did not sign the certificate: %w", server, err)
	}
	j.args.Set(minion.Verdict, verdict)
	return nil
}

func askAgent(ctx context.Context, on salt.Minion, function string, args ...value.Value) (*value.Dict, error) {
	returned, err := callAgent(ctx, on, function, salt.Call{Args: args})
	answer, ok := returned.Value.(*value.Dict)
	if err == nil && !ok {
		err = fmt.Errorf("%s gave no answer to %s", on.ID(), function)
	}
	return answer, err
}

// signingPolicy looks in the signer's pillar, then its options, then its own minion configuration.
func signingPolicy(ctx context.Context, signer salt.Minion, name string) (*value.Dict, error) {
	const key = "x509_signing_policies"
	pillar, err := signer.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	found := pillar.GetDict(key).Get(name)
	if found == nil {
		found = signer.Options().GetDict(key).Get(name)
	}
	if found == nil {
		configured, err := askAgent(ctx, signer, minion.ReadPolicies)
		if found = configured.Get(name); err != nil || found == nil {
			return nil, cmp.Or(err, fmt.Errorf("Signing policy %s does not exist.", name))
		}
	}
	policy := &value.Dict{}
	for _, item := range minion.AsList(found) {
		settings, ok := item.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("the signing policy %s must be a list of settings", name)
		}
		policy.Update(settings)
	}
	known := slices.Concat(minion.CertificateArguments(), strings.Fields(minion.SignerArguments), []string{"minions"})
	for _, setting := range policy.Names() {
		if !slices.Contains(known, setting) {
			return nil, fmt.Errorf("the setting '%s' of the signing policy %s is not supported", setting, name)
		}
	}
	return policy, nil
}

func permits(ctx context.Context, policy *value.Dict, requester salt.Minion, name string) error {
	if !policy.Has("minions") {
		return nil
	}
	target, kind := value.Str(policy.Get("minions")), "glob"
	if strings.Contains(target, "@") {
		kind = "compound"
	}
	allowed, err := requester.Peers(ctx, target, kind)
	if err == nil && !slices.ContainsFunc(allowed, func(peer salt.Minion) bool { return peer.ID() == requester.ID() }) {
		err = fmt.Errorf("%s not permitted to use signing policy %s", requester.ID(), name)
	}
	return err
}
