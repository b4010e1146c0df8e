package filters

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha3"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// certificateInfo is community.crypto.x509_certificate_info.
func certificateInfo(c *jinja.Call) (value.Value, error) {
	var data value.Value
	nameEncoding := "ignore"
	if err := c.Unpack("data name_encoding?", &data, &nameEncoding); err != nil {
		return nil, err
	}
	if nameEncoding != "ignore" {
		return nil, filterError("x509_certificate_info does not support name_encoding=%s", nameEncoding)
	}
	encoded, err := text(data)
	if err != nil {
		return nil, err
	}
	block, rest := pem.Decode([]byte(encoded))
	for block != nil && !strings.HasSuffix(block.Type, "CERTIFICATE") {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, filterError("x509_certificate_info needs a certificate in PEM form, and found none")
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, filterError("x509_certificate_info cannot read the certificate: %v", err)
	}
	return certificate{parsed}.describe()
}

type certificate struct{ *x509.Certificate }

func (c certificate) describe() (*value.Dict, error) {
	const stamp = "20060102150405Z"
	info := value.DictOf("signature_algorithm", signatureName(c.SignatureAlgorithm))
	describeName(info, "subject", c.Subject)
	describeName(info, "issuer", c.Issuer)
	info.Set("version", c.Version)
	for _, e := range []struct {
		key, oid string
		describe func(der []byte) (value.Value, error)
	}{
		{"key_usage", "2.5.29.15", c.keyUsage}, {"extended_key_usage", "2.5.29.37", extendedKeyUsage},
		{"basic_constraints", "2.5.29.19", c.constraints}, {"ocsp_must_staple", "1.3.6.1.5.5.7.1.24", mustStaple},
		{"subject_alt_name", "2.5.29.17", alternativeNames},
	} {
		var described value.Value
		extension := c.extension(e.oid)
		if extension.Value != nil {
			var err error
			if described, err = e.describe(extension.Value); err != nil {
				return nil, filterError("x509_certificate_info cannot read the certificate's %s: %v", e.key, err)
			}
		}
		info.Update(value.DictOf(e.key, described, e.key+"_critical", extension.Critical))
	}
	keyType, keyData := describeKey(c.PublicKey)
	issuer, serial, err := c.authority()
	extensions := &value.Dict{}
	for _, e := range c.Extensions {
		extensions.Set(e.Id.String(), value.DictOf("critical", e.Critical, "value", base64.StdEncoding.EncodeToString(e.Value)))
	}
	info.Update(value.DictOf(
		"not_before", c.NotBefore.UTC().Format(stamp), "not_after", c.NotAfter.UTC().Format(stamp), "expired", c.NotAfter.Before(time.Now()),
		"public_key", string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: c.RawSubjectPublicKeyInfo})),
		"public_key_type", keyType, "public_key_data", keyData,
		"public_key_fingerprints", fingerprints(c.RawSubjectPublicKeyInfo), "fingerprints", fingerprints(c.Raw),
		"subject_key_identifier", withColons(c.SubjectKeyId), "authority_key_identifier", withColons(c.AuthorityKeyId),
		"authority_cert_issuer", issuer, "authority_cert_serial_number", serial, "serial_number", value.Int(c.SerialNumber),
		"extensions_by_oid", extensions, "ocsp_uri", firstOrNone(c.OCSPServer), "issuer_uri", firstOrNone(c.IssuingCertificateURL),
	))
	return info, err
}

func (c certificate) extension(oid string) pkix.Extension {
	if at := slices.IndexFunc(c.Extensions, func(e pkix.Extension) bool { return e.Id.String() == oid }); at >= 0 {
		return c.Extensions[at]
	}
	return pkix.Extension{}
}

func firstOrNone(texts []string) value.Value {
	if len(texts) == 0 {
		return nil
	}
	return texts[0]
}

func withColons(data []byte) value.Value {
	if len(data) == 0 {
		return nil
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", data), " ", ":")
}

func fingerprints(der []byte) *value.Dict {
	all := value.DictOf("shake_128", withColons(sha3.SumSHAKE128(der, 32)), "shake_256", withColons(sha3.SumSHAKE256(der, 32)))
	for name := range strings.FieldsSeq("blake2b blake2s md5 sha1 sha224 sha256 sha384 sha512 sha3_224 sha3_256 sha3_384 sha3_512") {
		h, _ := newHash(name) // it knows all of these
		h.Write(der)
		all.Set(name, withColons(h.Sum(nil)))
	}
	return all
}

func signatureName(algorithm x509.SignatureAlgorithm) string {
	switch first, second, _ := strings.Cut(algorithm.String(), "-"); {
	case second == "RSA":
		return strings.ToLower(first) + "WithRSAEncryption"
	case second == "RSAPSS":
		return "rsassaPss"
	case first == "ECDSA":
		return "ecdsa-with-" + second
	}
	return strings.ToUpper(algorithm.String())
}

// objectName gives OpenSSL's long and short names for an object, or its number for both.
func objectName(id asn1.ObjectIdentifier) (long, short string) {
	names, known := map[string]string{
		"2.5.4.3": "commonName/CN", "2.5.4.4": "surname/SN", "2.5.4.5": "serialNumber", "2.5.4.6": "countryName/C", "2.5.4.7": "localityName/L",
		"2.5.4.8": "stateOrProvinceName/ST", "2.5.4.9": "streetAddress/street", "2.5.4.10": "organizationName/O",
		"2.5.4.11": "organizationalUnitName/OU", "2.5.4.12": "title", "2.5.4.13": "description", "2.5.4.15": "businessCategory",
		"2.5.4.17": "postalCode", "2.5.4.42": "givenName/GN", "2.5.4.46": "dnQualifier", "1.2.840.113549.1.9.1": "emailAddress",
		"0.9.2342.19200300.100.1.1": "userId/UID", "0.9.2342.19200300.100.1.25": "domainComponent/DC",
		"1.3.6.1.5.5.7.3.1": "TLS Web Server Authentication", "1.3.6.1.5.5.7.3.2": "TLS Web Client Authentication",
		"1.3.6.1.5.5.7.3.3": "Code Signing", "1.3.6.1.5.5.7.3.4": "E-mail Protection", "1.3.6.1.5.5.7.3.8": "Time Stamping",
		"1.3.6.1.5.5.7.3.9": "OCSP Signing", "2.5.29.37.0": "Any Extended Key Usage",
	}[id.String()]
	if !known {
		names = id.String()
	}
	if long, short, known = strings.Cut(names, "/"); !known {
		short = long
	}
	return long, short
}

func describeName(info *value.Dict, key string, name pkix.Name) {
	byKind, ordered := &value.Dict{}, &value.List{}
	for _, part := range name.Names {
		kind, _ := objectName(part.Type)
		byKind.Set(kind, fmt.Sprint(part.Value))
		ordered.Append(value.NewList(kind, fmt.Sprint(part.Value)))
	}
	info.Update(value.DictOf(key, byKind, key+"_ordered", ordered))
}

func (c certificate) keyUsage([]byte) (value.Value, error) {
	var uses []string
	for bit, use := range []string{
		"Digital Signature", "Non Repudiation", "Key Encipherment", "Data Encipherment", "Key Agreement", "Certificate Sign", "CRL Sign",
		"Encipher Only", "Decipher Only",
	} {
		if c.KeyUsage&(1<<bit) != 0 {
			uses = append(uses, use)
		}
	}
	slices.Sort(uses)
	return value.StringList(uses), nil
}

func extendedKeyUsage(der []byte) (value.Value, error) {
	var ids []asn1.ObjectIdentifier
	_, err := asn1.Unmarshal(der, &ids)
	uses := make([]string, len(ids))
	for i, id := range ids {
		uses[i], _ = objectName(id)
	}
	slices.Sort(uses)
	return value.StringList(uses), err
}

func (c certificate) constraints([]byte) (value.Value, error) {
	list := value.NewList("CA:" + strings.ToUpper(fmt.Sprint(c.IsCA)))
	if c.MaxPathLen > 0 || c.MaxPathLenZero {
		list.Append(fmt.Sprint("pathlen:", c.MaxPathLen))
	}
	return list, nil
}

func mustStaple(der []byte) (value.Value, error) {
	const statusRequest = 5
	var features []int
	_, err := asn1.Unmarshal(der, &features)
	return slices.Contains(features, statusRequest), err
}

func alternativeNames(der []byte) (value.Value, error) {
	var names []asn1.RawValue
	if _, err := asn1.Unmarshal(der, &names); err != nil {
		return nil, err
	}
	return spellNames(names)
}

// spellNames spells GeneralNames, whose tags RFC 5280 lists.
func spellNames(names []asn1.RawValue) (value.Value, error) {
	spelt := &value.List{}
	for _, name := range names {
		address, isAddress := netip.AddrFromSlice(name.Bytes)
		switch prefix, isText := map[int]string{1: "email:", 2: "DNS:", 6: "URI:"}[name.Tag]; {
		case isText:
			spelt.Append(prefix + string(name.Bytes))
		case name.Tag == 7 && isAddress:
			spelt.Append("IP:" + address.String())
		case name.Tag == 4:
			var sequence pkix.RDNSequence
			if _, err := asn1.Unmarshal(name.Bytes, &sequence); err != nil {
				return nil, err
			}
			var parts []string
			for _, part := range slices.Backward(slices.Concat(sequence...)) {
				_, kind := objectName(part.Type)
				parts = append(parts, kind+"="+strings.NewReplacer(`\`, `\\`, ",", `\,`, "+", `\+`).Replace(fmt.Sprint(part.Value)))
			}
			spelt.Append("dirName:" + strings.Join(parts, ","))
		default:
			return nil, fmt.Errorf("names of kind %d are not supported", name.Tag)
		}
	}
	return spelt, nil
}

func (c certificate) authority() (issuer, serial value.Value, err error) {
	var key struct {
		ID     []byte          `asn1:"optional,tag:0"`
		Issuer []asn1.RawValue `asn1:"optional,tag:1"`
		Serial *big.Int        `asn1:"optional,tag:2"`
	}
	if der := c.extension("2.5.29.35").Value; der != nil {
		_, err = asn1.Unmarshal(der, &key)
	}
	if err != nil || key.Serial == nil {
		return nil, nil, err
	}
	issuer, err = spellNames(key.Issuer)
	return issuer, value.Int(key.Serial), err
}

func describeKey(key any) (kind string, data *value.Dict) {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return "RSA", value.DictOf("size", key.N.BitLen(), "modulus", value.Int(key.N), "exponent", key.E)
	case *ecdsa.PublicKey:
		point, _ := key.Bytes() // a parsed key is valid
		x, y, bits := point[1:1+len(point)/2], point[1+len(point)/2:], key.Params().BitSize
		return "ECC", value.DictOf("curve", fmt.Sprintf("secp%dr1", bits),
			"x", value.Int(new(big.Int).SetBytes(x)), "y", value.Int(new(big.Int).SetBytes(y)), "exponent_size", bits)
	case ed25519.PublicKey:
		return "Ed25519", &value.Dict{}
	}
	return fmt.Sprintf("unknown (%T)", key), &value.Dict{}
}
