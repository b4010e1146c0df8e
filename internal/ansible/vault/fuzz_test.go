package vault

import (
	"bytes"
	"testing"
)

// What is sealed opens with its secret alone, also when it was saved on Windows.
func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte(""), []byte("secret"), "")
	f.Add([]byte("sixteen bytes..\x10"), []byte("é"), "prod")
	f.Add([]byte("x"), []byte("secret"), "two\nlines")
	f.Fuzz(func(t *testing.T, plain, secret []byte, id string) {
		sealed, err := Encrypt(plain, secret, id, nil)
		if err != nil {
			return
		}
		saved := append([]byte("\ufeff"), bytes.ReplaceAll(sealed, []byte("\n"), []byte("\r\n"))...)
		if got, err := Decrypt(saved, secret); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("got %q, %v", got, err)
		}
		if _, err := Decrypt(sealed, append([]byte("x"), secret...)); !IsError(err) {
			t.Errorf("with another secret: %v", err)
		}
	})
}

// A damaged vault gives an error that says so, and never other text.
func FuzzDamage(f *testing.F) {
	plain, secret := []byte("password: one\n"), []byte("secret")
	for _, id := range []string{"", "prod"} {
		sealed, err := Encrypt(plain, secret, id, []byte("salt"))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(sealed)
		f.Add(sealed[:len(sealed)-9])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := Decrypt(data, secret); err == nil && !bytes.Equal(got, plain) || err != nil && IsEncrypted(data) != IsError(err) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
