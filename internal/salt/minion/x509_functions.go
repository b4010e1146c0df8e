package minion

import (
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/pki"
	"github.com/slipway-project/slipway/internal/value"
)

func x509Functions() map[string]function {
	return map[string]function{
		"x509.get_pem_entry": with("text pem_type?", func(c *call) (value.Value, error) { return pemEntry(c.text("text"), c.text("pem_type")) }),
		"x509.get_pem_entries": with("glob_path", func(c *call) (value.Value, error) {
			entries := &value.Dict{}
			for _, path := range files.Glob("/", c.text("glob_path")) {
				if entry, err := pemEntry(path, ""); err == nil {
					entries.Set(path, entry)
				}
			}
			return entries, nil
		}),
		"x509.get_public_key": with("key", func(c *call) (value.Value, error) {
			key, err := readPublicKey(c.text("key"))
			return pki.Encode("PUBLIC KEY", key), err
		}),
		"x509.read_certificate": with("certificate", func(c *call) (value.Value, error) {
			certificate, err := readCertificate(c.text("certificate"))
			return describeCertificate(certificate), err
		}),
		ReadRequest: with("name public_key", func(c *call) (value.Value, error) {
			key, err := readPublicKey(c.text("public_key"))
			return value.DictOf("public_key", pki.Encode("PUBLIC KEY", key), "present", presentCertificate(c.text("name"))), err
		}),
		ReadPolicies: with("", configuredPolicies),
		Sign: with("name present request test", func(c *call) (value.Value, error) {
			c.test = c.flag("test")
			c.ctx = change.Through(c.ctx, change.Door{Check: c.test})
			return c.sign(arguments{c.args.GetDict("request")}, c.text("name"), c.args.Get("present"))
		}),
	}
}

func configuredPolicies(*call) (value.Value, error) {
	settings, err := ownSettings()
	return settings.GetDict("x509_signing_policies").Copy(), err
}

func colonHex(data []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", data), " ", ":") }

func describeCertificate(c *x509.Certificate) *value.Dict {
	if c == nil {
		return &value.Dict{}
	}
	parts := func(name pkix.Name) *value.Dict {
		named := &value.Dict{}
		for _, part := range pki.NameParts(name) {
			named.Set(part[0], part[1])
		}
		return named
	}
	sum := sha256.Sum256(c.Raw)
	return value.DictOf("Version", c.Version, "Serial Number", colonHex(c.SerialNumber.Bytes()), "SHA-256 Finger Print", colonHex(sum[:]),
		"Subject", parts(c.Subject), "Issuer", parts(c.Issuer), "Not Before", c.NotBefore.Format(time.DateTime), "Not After", c.NotAfter.Format(time.DateTime),
		"Public Key", pki.Encode("PUBLIC KEY", c.RawSubjectPublicKeyInfo))
}
