// Package pki reads keys and certificates, and issues certificates that are described in OpenSSL's words.
package pki

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Entry returns the first PEM block in text whose type ends in kind, rewrapped. It also reads a block
// that has lost its line breaks.
func Entry(text, kind string) (*pem.Block, error) {
	for _, match := range regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`).FindAllStringSubmatch(text, -1) {
		if !strings.HasSuffix(match[1], kind) {
			continue
		}
		if strings.Contains(match[0], "ENCRYPTED") {
			return nil, errors.New("encrypted keys are not supported")
		}
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(strings.ReplaceAll(match[2], `\n`, " ")), ""))
		if err != nil {
			return nil, fmt.Errorf("PEM text not valid: %w", err)
		}
		return &pem.Block{Type: match[1], Bytes: data}, nil
	}
	return nil, fmt.Errorf("PEM does not contain an entry of type %s", cmp.Or(kind, "any kind"))
}

// Encode returns a PEM block's text.
func Encode(kind string, data []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}))
}

// Certificate reads the first certificate in text.
func Certificate(text string) (*x509.Certificate, error) {
	block, err := Entry(text, "CERTIFICATE")
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(block.Bytes)
}

// PrivateKey reads the first private key in text.
func PrivateKey(text string) (crypto.Signer, error) {
	block, err := Entry(text, "PRIVATE KEY")
	if err != nil {
		return nil, err
	}
	switch block.Type {
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if signer, ok := key.(crypto.Signer); ok {
		return signer, nil
	}
	return nil, cmp.Or(err, errors.New("this kind of key cannot sign"))
}

// PublicKey returns, in DER, the public key of a private key, a certificate or a public key.
func PublicKey(text string) ([]byte, error) {
	if strings.Contains(text, "PRIVATE KEY-----") {
		key, err := PrivateKey(text)
		if err != nil {
			return nil, err
		}
		return x509.MarshalPKIXPublicKey(key.Public())
	}
	if certificate, err := Certificate(text); err == nil {
		return certificate.RawSubjectPublicKeyInfo, nil
	}
	block, err := Entry(text, "PUBLIC KEY")
	if err != nil {
		return nil, err
	}
	_, err = x509.ParsePKIXPublicKey(block.Bytes)
	return block.Bytes, err
}

// NewKey returns a new RSA key as PEM.
func NewKey(bits int) (string, error) {
	if bits > 16384 {
		return "", fmt.Errorf("a key of %d bits is past the limit of 16384", bits)
	}
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		return "", err
	}
	return Encode("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)), nil
}
