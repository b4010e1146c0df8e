package pki

import (
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

func extensionFields() []field {
	standard := func(name string, n int) field { return field{name, asn1.ObjectIdentifier{2, 5, 29, n}} }
	return []field{
		standard("basicConstraints", 19), standard("keyUsage", 15), standard("extendedKeyUsage", 37),
		standard("subjectKeyIdentifier", 14), standard("authorityKeyIdentifier", 35), standard("subjectAltName", 17),
	}
}

// newExtension reads a value as x509v3_config(5) spells it.
func newExtension(f field, text string, subject, issuer *x509.Certificate) (extension pkix.Extension, err error) {
	extension.Id = f.id
	text, extension.Critical = strings.CutPrefix(strings.TrimSpace(text), "critical")
	var words []string
	for word := range strings.SplitSeq(text, ",") {
		if word = strings.TrimSpace(word); word != "" {
			words = append(words, word)
		}
	}
	var content any
	switch f.name {
	case "basicConstraints":
		content, err = constraints(words)
	case "keyUsage":
		content, err = usages(words)
	case "extendedKeyUsage":
		content, err = purposes(words)
	case "subjectAltName":
		content, err = alternativeNames(words)
	case "authorityKeyIdentifier":
		content, err = authority(words, issuer)
	case "subjectKeyIdentifier":
		if content, err = keyID(subject); !slices.Equal(words, []string{"hash"}) {
			content, err = hex.DecodeString(strings.ReplaceAll(strings.Join(words, ""), ":", ""))
		}
	}
	if err == nil {
		extension.Value, err = asn1.Marshal(content)
	}
	return extension, err
}

func unknown(word string) error { return fmt.Errorf("'%s' is unknown or not supported", word) }

func constraints(words []string) (any, error) {
	content := struct {
		CA      bool `asn1:"optional"`
		PathLen int  `asn1:"optional,default:-1"`
	}{PathLen: -1}
	for _, word := range words {
		word := strings.ToLower(strings.ReplaceAll(word, " ", ""))
		if n, err := strconv.ParseUint(strings.TrimPrefix(word, "pathlen:"), 10, 16); err == nil {
			content.PathLen = int(n)
		} else if content.CA = word == "ca:true"; !content.CA && word != "ca:false" {
			return nil, unknown(word)
		}
	}
	return content, nil
}

func usages(words []string) (bits asn1.BitString, _ error) {
	names := strings.Fields("digitalSignature nonRepudiation keyEncipherment dataEncipherment keyAgreement keyCertSign cRLSign encipherOnly decipherOnly")
	var set [2]byte
	for _, word := range words {
		bit := slices.Index(names, word)
		if bit < 0 {
			return bits, unknown(word)
		}
		set[bit/8] |= 0x80 >> (bit % 8)
		bits.BitLength = max(bits.BitLength, bit+1)
	}
	bits.Bytes = set[:(bits.BitLength+7)/8]
	return bits, nil
}

func purposes(words []string) (ids []asn1.ObjectIdentifier, _ error) {
	for _, word := range words {
		n, ok := map[string]int{"serverAuth": 1, "clientAuth": 2, "codeSigning": 3, "emailProtection": 4, "timeStamping": 8, "OCSPSigning": 9}[word]
		if !ok {
			return nil, unknown(word)
		}
		ids = append(ids, asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, n})
	}
	return ids, nil
}

func tagged(tag int, compound bool, data []byte) asn1.RawValue {
	return asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, IsCompound: compound, Bytes: data}
}

func alternativeNames(words []string) (names []asn1.RawValue, _ error) {
	for _, word := range words {
		kind, text, _ := strings.Cut(word, ":")
		text = strings.TrimSpace(text)
		if tag, ok := map[string]int{"email": 1, "DNS": 2, "URI": 6}[kind]; ok && text != "" && word != "email:copy" {
			names = append(names, tagged(tag, false, []byte(text)))
		} else if address, err := netip.ParseAddr(text); err == nil && (kind == "IP" || kind == "IP Address") {
			names = append(names, tagged(7, false, address.AsSlice()))
		} else {
			return nil, unknown(word)
		}
	}
	return names, nil
}

func keyID(c *x509.Certificate) ([]byte, error) {
	if c.SubjectKeyId != nil {
		return c.SubjectKeyId, nil
	}
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	_, err := asn1.Unmarshal(c.RawSubjectPublicKeyInfo, &info)
	sum := sha1.Sum(info.Key.Bytes)
	return sum[:], err
}

func authority(words []string, issuer *x509.Certificate) (parts []asn1.RawValue, _ error) {
	for _, word := range words {
		if name := strings.TrimSuffix(word, ":always"); name != "keyid" && name != "issuer" {
			return nil, unknown(word)
		}
	}
	if slices.Contains(words, "keyid") || slices.Contains(words, "keyid:always") {
		id, err := keyID(issuer)
		if err != nil {
			return nil, err
		}
		parts = append(parts, tagged(0, false, id))
	}
	if parts != nil && !slices.Contains(words, "issuer:always") {
		return parts, nil
	}
	name, err := asn1.Marshal(tagged(4, true, issuer.RawIssuer))
	if err != nil {
		return nil, err
	}
	serial, err := asn1.MarshalWithParams(issuer.SerialNumber, "tag:2")
	return append(parts, tagged(1, true, name), asn1.RawValue{FullBytes: serial}), err
}
