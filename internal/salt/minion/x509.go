package minion

import (
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/pki"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// The steps of signing by another host, which only the controller calls.
const (
	// ReadRequest returns the public key and the present certificate of the host that wants one.
	ReadRequest = "x509._request"
	// ReadPolicies returns the signing policies in the signing host's minion configuration.
	ReadPolicies = "x509._policies"
	// Sign returns a Verdict.
	Sign = "x509._sign"
	// Verdict is the argument of x509.certificate_managed that holds Sign's answer.
	Verdict = "_verdict"
)

// CertificateArguments are those that describe a certificate, as opposed to its signer or its file.
func CertificateArguments() []string { return append(pki.FieldNames(), "days_valid", "days_remaining") }

// SignerArguments are those that a signing policy may have besides.
const SignerArguments = "signing_private_key signing_cert copypath prepend_cn"

func x509States() map[string]*State {
	const file = " user group mode makedirs dir_mode backup"
	return map[string]*State{
		"x509.private_key_managed": {
			Takes: "bits new overwrite verbose" + file, Refuses: "passphrase cipher=aes_128_cbc",
			Traits: editUnless("new"), apply: manageKey,
		},
		"x509.pem_managed": {Takes: "text" + file, Traits: trait.FileEdit, apply: managePEM},
		"x509.certificate_managed": {
			Takes:   strings.Join(CertificateArguments(), " ") + " " + SignerArguments + " public_key ca_server signing_policy append_certs" + file,
			Refuses: "algorithm=sha256 version=3 serial_bits=64 csr managed_private_key public_key_passphrase signing_private_key_passphrase",
			Traits:  trait.FileEdit, apply: manageCertificate,
		},
	}
}

// textOrFile reads a file, if that is what given names.
func textOrFile(given string) (string, error) {
	if strings.Contains(given, "-----BEGIN") {
		return given, nil
	}
	return files.Read(given, 1<<20)
}

func pemEntry(given, kind string) (string, error) {
	text, err := textOrFile(given)
	if err != nil {
		return "", err
	}
	block, err := pki.Entry(text, kind)
	if err != nil {
		return "", err
	}
	return pki.Encode(block.Type, block.Bytes), nil
}

func (t *task) manageText(text string) error {
	t.uploads = []wire.File{wire.TextFile(text)}
	return manageFile(t)
}

func managePEM(t *task) error {
	text, err := pemEntry(t.text("text"), "")
	if err != nil {
		return err
	}
	return t.manageText(text)
}

func manageKey(t *task) error {
	bits, err := t.number("bits", 2048)
	if err != nil {
		return err
	}
	t.args.Set("show_changes", false)
	if isFile(t.name) {
		text, err := files.Read(t.name, 1<<20)
		if err != nil {
			return err
		}
		key, err := pki.PrivateKey(text)
		if err != nil && !t.flag("overwrite") {
			return fmt.Errorf("The provided file %s is not a private key that can be read: %w", t.name, err)
		}
		if old, ok := key.(*rsa.PrivateKey); err == nil && ok && old.N.BitLen() == bits && !t.flag("new") {
			return t.manageText(text)
		}
	}
	text := ""
	if !t.test {
		if text, err = pki.NewKey(bits); err != nil {
			return err
		}
	}
	if err = t.manageText(text); err == nil {
		t.changes = value.DictOf("new", "New private key generated")
	}
	return err
}

func (a arguments) certificateRequest() (request pki.Request, err error) {
	request.Fields = map[string]string{}
	for _, name := range pki.FieldNames() {
		if a.has(name) {
			request.Fields[name] = a.text(name)
		}
	}
	if request.Days, err = a.number("days_valid", 365); err != nil {
		return request, err
	}
	if !a.has("signing_private_key") {
		return request, errors.New("signing_private_key must be specified")
	}
	signer, err := textOrFile(a.text("signing_private_key"))
	if err != nil {
		return request, err
	}
	if request.Signer, err = pki.PrivateKey(signer); err != nil {
		return request, err
	}
	if a.has("signing_cert") {
		if request.Issuer, err = readCertificate(a.text("signing_cert")); err != nil {
			return request, err
		}
	}
	request.PublicKey, err = readPublicKey(a.textOr("public_key", signer))
	return request, err
}

func readCertificate(given string) (*x509.Certificate, error) {
	text, err := textOrFile(given)
	if err != nil {
		return nil, err
	}
	return pki.Certificate(text)
}

func readPublicKey(given string) ([]byte, error) {
	text, err := textOrFile(given)
	if err != nil {
		return nil, err
	}
	return pki.PublicKey(text)
}

// presentCertificate returns only the certificate of a file that may hold a key too. It is None if there is no file.
func presentCertificate(path string) value.Value {
	if !isFile(path) {
		return nil
	}
	text, _ := pemEntry(path, "CERTIFICATE")
	return text
}

// sign returns the reason why the present certificate will not do, if there is one, and then a new one.
func (h host) sign(a arguments, name string, present value.Value) (*value.Dict, error) {
	request, err := a.certificateRequest()
	if err != nil {
		return nil, err
	}
	needed, err := a.number("days_remaining", 90)
	if err != nil {
		return nil, err
	}
	fresh, err := request.Issue()
	if err != nil {
		return nil, err
	}
	verdict := &value.Dict{}
	old, err := pki.Certificate(value.Str(present))
	switch {
	case present == nil:
		verdict.Set("reason", name+" does not exist")
	case err != nil:
		verdict.Set("reason", name+" is not a valid certificate: "+err.Error())
	case !request.Signed(old):
		verdict.Set("reason", "Certificate is not signed by the requested issuer")
	case pki.Differences(old, fresh) != nil:
		verdict.Set("reason", "Certificate properties are different: "+strings.Join(pki.Differences(old, fresh), ", "))
	case needed != 0 && daysLeft(old) < needed:
		verdict.Set("reason", fmt.Sprintf("Certificate needs renewal: %d days remaining but it needs to be at least %d", daysLeft(old), needed))
	}
	if verdict.Len() == 0 || h.test {
		return verdict, nil
	}
	text := pki.Encode("CERTIFICATE", fresh.Raw)
	verdict.Set("certificate", text)
	if !a.has("copypath") {
		return verdict, nil
	}
	copyName := colonHex(fresh.SerialNumber.Bytes()) + ".crt"
	if a.flag("prepend_cn") {
		copyName = filepath.Base(a.text("CN")) + "-" + copyName
	}
	return verdict, h.disk.WriteSettings(h.ctx, filepath.Join(a.text("copypath"), copyName), text)
}

func daysLeft(c *x509.Certificate) int { return int(time.Until(c.NotAfter).Hours() / 24) }

func manageCertificate(t *task) (err error) {
	verdict := t.args.GetDict(Verdict)
	if verdict == nil {
		if verdict, err = t.sign(t.arguments, t.name, presentCertificate(t.name)); err != nil {
			return err
		}
	}
	reason, text := verdict.GetString("reason"), verdict.GetString("certificate")
	if reason != "" && t.test {
		t.changes.Set("Status", value.DictOf("Old", reason, "New", "Certificate will be valid and up to date"))
		return t.pending("Certificate %s will be created", t.name)
	}
	old, _ := readCertificate(t.name)
	fresh, err := pki.Certificate(text)
	if reason == "" {
		err = manageFile(t)
	} else if err == nil {
		for _, more := range t.texts("append_certs") {
			entry, err := pemEntry(more, "CERTIFICATE")
			if text += entry; err != nil {
				return fmt.Errorf("%s is not a valid certificate file, cannot append it to the certificate %s: %w", more, t.name, err)
			}
		}
		err = t.manageText(text)
	}
	if t.changes.Len() > 0 {
		t.changes = value.DictOf("File", t.changes)
	}
	if err == nil && reason != "" {
		t.changes.Set("Certificate", value.DictOf("Old", describeCertificate(old), "New", describeCertificate(fresh)))
		t.changes.Set("Status", value.DictOf("Old", reason, "New", "Certificate is valid and up to date"))
	}
	if t.result != nil {
		t.comment = "Certificate " + t.name + " is valid and up to date"
	}
	return err
}
