package steward

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	servingSigner = "kubernetes.io/kubelet-serving"
	clientSigner  = "kubernetes.io/kube-apiserver-client-kubelet"
	nodeUser      = "system:node:"
)

// request is a CertificateSigningRequest. The API server vouches for its user and groups.
type request struct {
	signer, user string
	groups       []string
	*x509.CertificateRequest
}

// approveCertificates leaves a request pending if it does not pass, for an operator or another approver to decide.
func (r *round) approveCertificates(ctx context.Context) error {
	requests := kube.Resource{APIVersion: "certificates.k8s.io/v1", Kind: "CertificateSigningRequest", Plural: "certificatesigningrequests"}
	objects, err := r.List(ctx, requests, kube.Query{})
	if err != nil {
		return err
	}
	var nodes []node
	for _, object := range objects {
		asked, isOurs := readRequest(object)
		if !isOurs {
			continue
		}
		if nodes == nil {
			if nodes, err = r.listNodes(ctx, ""); err != nil {
				return err
			}
		}
		if reason := r.judge(asked, nodes); reason != nil {
			r.report("not approving %q from %q: %v", kube.Name(object), asked.user, reason)
			continue
		}
		approval := value.DictOf("type", "Approved", "status", "True", "reason", "SlipwaySteward")
		kube.Section(object, "status").Set("conditions", value.NewList(approval))
		switch err := r.ReplacePart(ctx, requests, object, "approval"); {
		case err == nil:
			log.Printf("approved %q for %q", kube.Name(object), asked.Subject.CommonName)
		case !isRace(err):
			return err
		}
	}
	return nil
}

// readRequest reports whether an object is undecided, and is for a kubelet's server or for a pool's new node.
func readRequest(object *value.Dict) (asked request, isOurs bool) {
	asked = request{signer: kube.Text(object, "spec", "signerName"), user: kube.Text(object, "spec", "username")}
	groups, _ := value.AsSlice(kube.Field(object, "spec", "groups"))
	for _, group := range groups {
		asked.groups = append(asked.groups, value.Str(group))
	}
	isJoining := asked.signer == clientSigner && slices.Contains(asked.groups, poolsGroup)
	if len(kube.Dicts(object, "status", "conditions")) > 0 || asked.signer != servingSigner && !isJoining {
		return asked, false
	}
	text, _ := base64.StdEncoding.DecodeString(kube.Text(object, "spec", "request")) // what is cut short does not parse
	if block, _ := pem.Decode(text); block != nil {
		asked.CertificateRequest, _ = x509.ParseCertificateRequest(block.Bytes)
	}
	return asked, asked.CertificateRequest != nil
}

// judge returns why a request may not be approved. The signers check the key's usages themselves.
func (s settings) judge(asked request, nodes []node) error {
	name, isNode := strings.CutPrefix(asked.Subject.CommonName, nodeUser)
	if !isNode || !slices.Equal(asked.Subject.Organization, []string{"system:nodes"}) || len(asked.EmailAddresses)+len(asked.URIs) > 0 {
		return errors.New("it is not for a node")
	}
	var own *node
	if i := slices.IndexFunc(nodes, func(n node) bool { return n.name == name }); i >= 0 {
		own = &nodes[i]
	}
	if asked.signer == clientSigner {
		return s.judgeJoin(asked, name, own)
	}
	if asked.user != asked.Subject.CommonName || own == nil {
		return errors.New("it does not come from the node that it is for")
	}
	wanted := slices.Clone(asked.DNSNames)
	for _, address := range asked.IPAddresses {
		wanted = append(wanted, address.String())
	}
	for _, address := range wanted {
		if err := s.judgeAddress(address, *own, nodes); err != nil {
			return fmt.Errorf("%q %w", address, err)
		}
	}
	return nil
}

// judgeJoin keeps a pool's token from standing in for another node, whose pods' Secrets it could then read.
func (s settings) judgeJoin(asked request, name string, existing *node) error {
	switch {
	case s.ControlPlanes[name] != "":
		return fmt.Errorf("%q is a control plane", name)
	case existing == nil:
		return nil
	case existing.isReady || existing.isListed || !slices.Contains(asked.groups, poolGroup(existing.pool)):
		return fmt.Errorf("the node %q exists already", name)
	}
	return nil // a machine of the pool has been installed anew
}

// judgeAddress must be strict: the cluster's own authority signs, so a certificate for the API's name would pass for the API.
func (s settings) judgeAddress(address string, own node, nodes []node) error {
	if !slices.Contains(own.addresses, address) {
		return errors.New("is not one of the node's addresses")
	}
	if ownAddress := s.ControlPlanes[own.name]; ownAddress != "" && (address == ownAddress || address == own.name) {
		return nil
	}
	if s.isReserved(strings.TrimSuffix(strings.ToLower(address), ".")) {
		return errors.New("belongs to the API or to a Service")
	}
	for _, other := range nodes {
		// A dead instance's address may be given to a new one. A node of the file is not held up by one that claims its address.
		isRival := other.name != own.name && (other.isReady || other.isListed) && (other.isListed || !own.isListed)
		if isRival && slices.Contains(other.addresses, address) {
			return fmt.Errorf("belongs to the node %q", other.name)
		}
	}
	return nil
}

func (s settings) isReserved(name string) bool {
	if address, err := netip.ParseAddr(name); err == nil && (address.IsLoopback() || s.Services.Contains(address.Unmap())) {
		return true
	}
	patterns := append([]string{"localhost", "kubernetes", "kubernetes.default", "*.svc", "*.svc.*", `*\**`}, s.APINames...)
	for host, address := range s.ControlPlanes {
		patterns = append(patterns, host, address)
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // a name holds nothing that could make a bad pattern
		return matches
	})
}
