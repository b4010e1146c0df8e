package datafile

import (
	"cmp"
	"os"
	"syscall"
	"testing"
)

func TestVaultIsNotTakenForPlainTextForWantOfADescriptor(t *testing.T) {
	path := t.TempDir() + "/secrets.yml"
	var usual syscall.Rlimit
	err := cmp.Or(os.WriteFile(path, []byte("$ANSIBLE_VAULT;1.1;AES256\n"), 0o600), syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual))
	if err = cmp.Or(err, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: usual.Max})); err != nil {
		t.Fatal(err)
	}
	isEncrypted := IsEncrypted(path)
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil || !isEncrypted {
		t.Errorf("got %v, %v", isEncrypted, err)
	}
}
