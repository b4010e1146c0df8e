package record

import (
	"bytes"
	"crypto/cipher"
	"errors"
)

// Seal encrypts data with the records' key, for a file that starts with the line header.
func (s Store) Seal(header string, data []byte) ([]byte, error) {
	key, err := s.ensureKey()
	if err != nil {
		return nil, err
	}
	salt := randomBytes(saltSize)
	aead, err := derive(key, salt, header)
	if err != nil {
		return nil, err
	}
	return aead.Seal(append([]byte(header), salt...), nil, data, nil), nil
}

// Unseal returns what Seal was given.
func (s Store) Unseal(header string, sealed []byte) (data []byte, err error) {
	key, err := s.readKey()
	if err != nil {
		return nil, err
	}
	var aead cipher.AEAD
	rest := bytes.TrimPrefix(sealed, []byte(header))
	if aead, err = derive(key, rest[:min(len(rest), saltSize)], header); err != nil {
		return nil, err
	}
	if data, err = aead.Open(nil, nil, rest[min(len(rest), saltSize):], nil); err != nil {
		return nil, errors.New("it is damaged, or was written with another key than " + s.KeyFile)
	}
	return data, nil
}
