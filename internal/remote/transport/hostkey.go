package transport

import (
	"context"
	"crypto/rsa"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote/knownhosts"
	"github.com/slipway-project/slipway/internal/remote/sshconfig"
)

// hostKeyCheck decides whether to believe one server.
type hostKeyCheck struct {
	ctx      context.Context
	dialer   *Dialer
	settings *sshconfig.Settings
	name     string
	known    []knownhosts.Entry
	// accepted is the key that passed. A later key exchange must show the same one.
	accepted ssh.PublicKey
	// distrusted is set when a changed key was let through. Such a server gets no secrets.
	distrusted bool
}

func (d *Dialer) newHostKeyCheck(ctx context.Context, s *sshconfig.Settings) (*hostKeyCheck, error) {
	c := &hostKeyCheck{ctx: ctx, dialer: d, settings: s, name: s.HostKeyAlias}
	if c.name == "" {
		c.name = knownhosts.Name(s.HostName, s.Port)
	}
	var err error
	c.known, err = c.lookup(c.name)
	return c, err
}

func (c *hostKeyCheck) lookup(name string) ([]knownhosts.Entry, error) {
	return c.dialer.knownHosts.Lookup(slices.Concat(c.settings.UserKnownHosts, c.settings.GlobalKnownHosts), name)
}

// algorithms puts first the kinds of key that are on record, lest the server pick another and seem changed.
func (c *hostKeyCheck) algorithms() []string {
	safe := ssh.SupportedAlgorithms().HostKeys
	preferred := sshconfig.Algorithms("^"+ssh.KeyAlgoED25519+",ecdsa-sha2-nistp???,rsa-sha2-???").Apply(safe, safe)
	offered := c.settings.HostKeyAlgorithms.Apply(preferred, slices.Concat(safe, ssh.InsecureAlgorithms().HostKeys))
	rank := func(algorithm string) int {
		for _, entry := range c.known {
			switch {
			case entry.Revoked:
			case entry.Authority && strings.Contains(algorithm, "-cert-"):
				return 0
			case !entry.Authority && slices.Contains(signatureAlgorithms(entry.Key), algorithm):
				return 1
			}
		}
		return 2
	}
	slices.SortStableFunc(offered, func(a, b string) int { return rank(a) - rank(b) })
	return offered
}

func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func signatureAlgorithms(key ssh.PublicKey) []string {
	if key.Type() == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return []string{key.Type()}
}

func isShortRSA(key ssh.PublicKey, minBits int) bool {
	if wrapper, ok := key.(ssh.CryptoPublicKey); ok {
		public, isRSA := wrapper.CryptoPublicKey().(*rsa.PublicKey)
		return isRSA && public.N.BitLen() < minBits
	}
	return false
}

func describeKey(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }

func (c *hostKeyCheck) verify(_ string, _ net.Addr, key ssh.PublicKey) error {
	if c.accepted != nil {
		if !(knownhosts.Entry{Key: c.accepted}).Is(plainKey(key)) {
			return fmt.Errorf("the host key of %s changed during the connection", c.name)
		}
		return nil
	}
	err := c.judge(key)
	if err == nil {
		c.accepted = plainKey(key)
	}
	return err
}

func (c *hostKeyCheck) judge(presented ssh.PublicKey) error {
	key := plainKey(presented)
	certificate, isCertificate := presented.(*ssh.Certificate)
	if isShortRSA(key, c.settings.MinRSABits) {
		return fmt.Errorf("the host key of %s is shorter than %d bits", c.name, c.settings.MinRSABits)
	}
	if ip, _ := netip.ParseAddr(c.settings.HostName); c.settings.TrustLocalhost && c.settings.ProxyGroup == "" &&
		(ip.IsLoopback() || c.settings.HostName == "localhost") {
		return nil
	}
	for _, entry := range c.known {
		if entry.Revoked && (entry.Is(key) || isCertificate && entry.Is(certificate.SignatureKey)) {
			return fmt.Errorf("Host key verification failed: the key of %s is revoked in %s", c.name, entry.Pos)
		}
	}
	if c.vouchedFor(c.known, presented) {
		return nil
	}
	if i := slices.IndexFunc(c.known, func(e knownhosts.Entry) bool { return !e.Authority && !e.Revoked }); i >= 0 {
		return c.changed(key, c.known[i])
	}
	if c.settings.HostKeyAlias == "" && c.name != c.settings.HostName { // ssh also takes a record without the port
		if entries, err := c.lookup(c.settings.HostName); err == nil && c.vouchedFor(entries, presented) {
			return nil
		}
	}
	return c.unknown(key)
}

func (c *hostKeyCheck) vouchedFor(entries []knownhosts.Entry, presented ssh.PublicKey) bool {
	certificate, isCertificate := presented.(*ssh.Certificate)
	vouched := false
	for _, entry := range entries {
		signed := isCertificate && entry.Is(certificate.SignatureKey)
		switch {
		case entry.Revoked && (signed || entry.Is(plainKey(presented))):
			return false
		case entry.Authority:
			vouched = vouched || signed && c.isValid(certificate)
		case !entry.Revoked:
			vouched = vouched || entry.Is(plainKey(presented))
		}
	}
	return vouched
}

func (c *hostKeyCheck) isValid(certificate *ssh.Certificate) bool {
	principal := c.settings.HostKeyAlias
	if principal == "" {
		principal = c.settings.HostName
	}
	safe := ssh.SupportedAlgorithms().PublicKeyAuths
	allowed := c.settings.CASignature.Apply(safe, slices.Concat(safe, ssh.InsecureAlgorithms().PublicKeyAuths))
	return certificate.CertType == ssh.HostCert && slices.Contains(allowed, certificate.Signature.Format) &&
		new(ssh.CertChecker).CheckCert(principal, certificate) == nil
}

func (c *hostKeyCheck) changed(key ssh.PublicKey, recorded knownhosts.Entry) error {
	message := fmt.Sprintf("the host key of %s has changed: it is now %s, which is not the one in %s", c.name, describeKey(key), recorded.Pos)
	if c.settings.HostKeyPolicy == sshconfig.AcceptAny {
		c.distrusted = true
		c.dialer.warn(message + "; going on without passwords or agent forwarding, as host keys are not checked")
		return nil
	}
	return diag.Errorf(diag.Pos{}, "Host key verification failed: %s", message).
		WithHint("someone may be intercepting the connection; if the host was reinstalled, forget its old key with: %s",
			shellwords.Join([]string{"ssh-keygen", "-f", recorded.Pos.File, "-R", c.name}))
}

func (c *hostKeyCheck) unknown(key ssh.PublicKey) error {
	s := c.settings
	refusal := diag.Errorf(diag.Pos{}, "Host key verification failed: the host key of %s is not known (%s)", c.name, describeKey(key)).
		WithHint("connect once with ssh to check and record it, or add '-o StrictHostKeyChecking=accept-new' to the SSH arguments")
	if s.HostKeyPolicy == sshconfig.RefuseNew || s.HostKeyPolicy == sshconfig.AskAboutNew && s.BatchMode {
		return refusal
	}
	if s.HostKeyPolicy == sshconfig.AskAboutNew {
		if err := c.dialer.asking.enter(c.ctx); err != nil {
			return err
		}
		defer c.dialer.asking.leave()
		if entries, err := c.lookup(c.name); err == nil && c.vouchedFor(entries, key) { // answered while we queued
			return nil
		}
		answer, err := c.dialer.ask(c.ctx, fmt.Sprintf("The host key of %s is not known: %s\nTrust it (yes/no)? ", c.name, describeKey(key)), false)
		if answer = strings.TrimSpace(answer); err != nil || !strings.EqualFold(answer, "yes") && answer != ssh.FingerprintSHA256(key) {
			return refusal
		}
	}
	if len(s.UserKnownHosts) > 0 {
		if err := c.dialer.knownHosts.Add(s.UserKnownHosts[0], c.name, key, s.HashKnownHosts); err != nil {
			c.dialer.warn(fmt.Sprintf("cannot record the host key of %s: %v", c.name, err))
		}
	}
	return nil
}
