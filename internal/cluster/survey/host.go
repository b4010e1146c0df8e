// Package survey reads what the blueprint's survey.yml finds on hosts. None of it is trusted.
package survey

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/cluster/spec"
)

// Authority is the name of the certificate that tells one cluster from another.
const Authority = "pki/ca.crt"

// Host is the state of one machine.
type Host struct {
	// Failure says why nothing else is known.
	Failure string
	// Etcd and Nodes are what a control plane's own servers answered, if they did.
	Etcd  *Etcd
	Nodes []Node
	// Services counts the ready pods of coredns, kube-proxy and slipway-policies, if the API server told.
	Services map[string]int
	// HasIdlePolicies is set if the cluster has a NetworkPolicy, and no kube-router.
	HasIdlePolicies bool
	// Verified names the nodes whose kubelet has a certificate from the cluster's authority. It is filled only
	// while this host's API server does not check that.
	Verified []string
	// Keyring is the text of the keys that Secrets are encrypted with.
	Keyring []byte

	facts map[string][]string
}

// ParseHost reads lines of name=value, in which a name may repeat.
func ParseHost(lines string) *Host {
	h := &Host{facts: map[string][]string{}}
	for line := range strings.Lines(lines) {
		name, fact, _ := strings.Cut(strings.TrimSpace(line), "=")
		h.facts[name] = append(h.facts[name], fact)
	}
	return h
}

// All returns every fact of one name.
func (h *Host) All(name string) []string { return h.facts[name] }

// Fact returns the first fact of one name, or "".
func (h *Host) Fact(name string) string {
	if all := h.facts[name]; len(all) > 0 {
		return all[0]
	}
	return ""
}

// Number is Fact for a whole number.
func (h *Host) Number(name string) int64 {
	n, _ := strconv.ParseInt(h.Fact(name), 10, 64)
	return n
}

// Has reports whether one of the facts of that name is this one.
func (h *Host) Has(name, fact string) bool { return slices.Contains(h.facts[name], fact) }

// Architecture is named as in Kubernetes' releases, or is "" for one that is not supported.
func (h *Host) Architecture() string {
	return map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[h.Fact("machine")]
}

// Version is the release that the host last joined or was upgraded with.
func (h *Host) Version() spec.Version { return spec.ParseVersion(h.Fact("version")) }

// HasEtcdData reports whether etcd has ever run here.
func (h *Host) HasEtcdData() bool { return h.Has("has", "etcd-data") }

// IsClaimed reports whether the host holds anything of a cluster, ours or not.
func (h *Host) IsClaimed() bool {
	return h.Has("has", "authority") || h.Has("has", "kubelet-login") || h.HasEtcdData()
}

// MaySwapSecrets reports whether the host has swap, and a kernel that cannot keep pods' Secrets out of it.
func (h *Host) MaySwapSecrets() bool {
	var major, minor int
	_, _ = fmt.Sscanf(h.Fact("kernel"), "%d.%d", &major, &minor) // what is unknown counts as old
	return h.Has("has", "swap") && (major < 6 || major == 6 && minor < 4)
}

// Recipients are the public keys for which the host encrypts its backups.
func (h *Host) Recipients() []string {
	var settings struct{ Backups struct{ Recipients []string } }
	_ = json.Unmarshal([]byte(h.Fact("steward")), &settings) // a host with no steward has none
	return slices.DeleteFunc(settings.Backups.Recipients, func(text string) bool { return !spec.IsRecipient(text) })
}

// Addresses returns all of the host's own.
func (h *Host) Addresses() (all []netip.Addr) {
	h.FindAddress(func(own netip.Prefix) bool {
		all = append(all, own.Addr())
		return false
	})
	return all
}

// Address is an IPv4 address of an interface.
type Address struct {
	Interface string
	Prefix    netip.Prefix
}

// FindAddress returns the first of the host's addresses that fits.
func (h *Host) FindAddress(fits func(netip.Prefix) bool) (Address, bool) {
	for _, fact := range h.facts["address"] {
		name, text, _ := strings.Cut(fact, " ")
		if prefix, err := netip.ParsePrefix(text); err == nil && fits(prefix) {
			return Address{name, prefix}, true
		}
	}
	return Address{}, false
}

// Holds reports whether an interface has the address.
func (h *Host) Holds(address string) bool {
	_, holds := h.FindAddress(func(p netip.Prefix) bool { return p.Addr().String() == address })
	return holds
}

// Certificate is named by its file, from /etc/kubernetes.
type Certificate struct {
	Name string
	*x509.Certificate
}

// Certificates returns those that can be read.
func (h *Host) Certificates() (all []Certificate) {
	for _, fact := range h.facts["certificate"] {
		name, encoded, _ := strings.Cut(fact, " ")
		text, _ := base64.StdEncoding.DecodeString(encoded) // what is cut short does not parse
		if certificate := parseCertificate(text); certificate != nil {
			all = append(all, Certificate{name, certificate})
		}
	}
	return all
}

func parseCertificate(text []byte) *x509.Certificate {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes)
	return certificate
}

// AuthorityHash identifies the host's cluster, or is "".
func (h *Host) AuthorityHash() string {
	for _, certificate := range h.Certificates() {
		if certificate.Name == Authority {
			return keyHash(certificate.Certificate)
		}
	}
	return ""
}

// HashAuthority is AuthorityHash for the text of a certificate.
func HashAuthority(text []byte) string {
	if certificate := parseCertificate(text); certificate != nil {
		return keyHash(certificate)
	}
	return ""
}

// keyHash is in the form that kubeadm pins an authority by.
func keyHash(certificate *x509.Certificate) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(certificate.RawSubjectPublicKeyInfo))
}
