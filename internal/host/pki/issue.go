package pki

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"time"
)

// Request describes a certificate.
type Request struct {
	// Fields are the subject's parts, such as "CN", and the extensions, such as "keyUsage".
	Fields    map[string]string
	PublicKey []byte
	Days      int
	Signer    crypto.Signer
	// Issuer is nil for a certificate that signs itself.
	Issuer *x509.Certificate
}

type field struct {
	name string
	id   asn1.ObjectIdentifier
}

func subjectFields() []field {
	part := func(name string, n int) field { return field{name, asn1.ObjectIdentifier{2, 5, 4, n}} }
	return []field{
		part("C", 6), part("CN", 3), {"Email", asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1}},
		part("GN", 42), part("L", 7), part("O", 10), part("OU", 11), part("SN", 4), part("ST", 8),
	}
}

// FieldNames returns the names that a Request's Fields may have.
func FieldNames() (names []string) {
	for _, f := range append(subjectFields(), extensionFields()...) {
		names = append(names, f.name)
	}
	return names
}

// NameParts yields the short name and the text of each part of a subject.
func NameParts(name pkix.Name) (parts [][2]string) {
	for _, part := range name.Names {
		label := part.Type.String()
		for _, f := range subjectFields() {
			if f.id.Equal(part.Type) {
				label = f.name
			}
		}
		parts = append(parts, [2]string{label, fmt.Sprint(part.Value)})
	}
	slices.SortFunc(parts, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	return parts
}

// Issue makes the certificate.
func (r Request) Issue() (*x509.Certificate, error) {
	public, err := x509.ParsePKIXPublicKey(r.PublicKey)
	if err != nil {
		return nil, err
	}
	serial, err := rand.Int(rand.Reader, new(big.Int).Lsh(big.NewInt(1), 64))
	if err != nil {
		return nil, err
	}
	var subject pkix.Name
	for _, f := range subjectFields() {
		if text, ok := r.Fields[f.name]; ok {
			subject.ExtraNames = append(subject.ExtraNames, pkix.AttributeTypeAndValue{Type: f.id, Value: text})
		}
	}
	now := time.Now()
	wanted := &x509.Certificate{SerialNumber: serial, NotBefore: now, NotAfter: now.UTC().AddDate(0, 0, r.Days), RawSubjectPublicKeyInfo: r.PublicKey}
	if wanted.RawSubject, err = asn1.Marshal(subject.ToRDNSequence()); err != nil {
		return nil, err
	}
	wanted.RawIssuer = wanted.RawSubject
	issuer := cmp.Or(r.Issuer, wanted)
	for _, f := range extensionFields() {
		if text, ok := r.Fields[f.name]; ok {
			extension, err := newExtension(f, text, wanted, issuer)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f.name, err)
			}
			wanted.ExtraExtensions = append(wanted.ExtraExtensions, extension)
		}
	}
	// With more of the issuer than this, Go would add an extension that was not asked for.
	parent := &x509.Certificate{RawSubject: issuer.RawSubject, PublicKey: issuer.PublicKey}
	data, err := x509.CreateCertificate(rand.Reader, wanted, parent, public, r.Signer)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(data)
}

// Signed reports whether the request's signer signed a certificate.
func (r Request) Signed(c *x509.Certificate) bool {
	return (&x509.Certificate{PublicKey: r.Signer.Public()}).CheckSignature(c.SignatureAlgorithm, c.RawTBSCertificate, c.Signature) == nil
}

// Differences names the ways in which two certificates differ, besides serial numbers and dates.
func Differences(a, b *x509.Certificate) (names []string) {
	extensions := func(c *x509.Certificate) map[string]string {
		all := map[string]string{}
		for _, e := range c.Extensions {
			if all[e.Id.String()] = fmt.Sprintf("%t %x", e.Critical, e.Value); e.Id.String() == "2.5.29.35" || e.Id.String() == "2.5.29.14" {
				all[e.Id.String()] = "" // key identifiers follow from the keys, and may hold a serial number
			}
		}
		return all
	}
	for name, same := range map[string]bool{
		"Public Key":        bytes.Equal(a.RawSubjectPublicKeyInfo, b.RawSubjectPublicKeyInfo),
		"Subject":           slices.Equal(NameParts(a.Subject), NameParts(b.Subject)),
		"Issuer":            slices.Equal(NameParts(a.Issuer), NameParts(b.Issuer)),
		"X509v3 Extensions": maps.Equal(extensions(a), extensions(b)),
	} {
		if !same {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
