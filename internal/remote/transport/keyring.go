package transport

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// errForeignKey marks a key that ssh may be able to use: one in hardware, or of an unusual kind.
var errForeignKey = errors.New("is a kind of key that only the system's ssh can use")

// keyring reads each key file, and asks each ssh-agent for its keys, once.
type keyring struct {
	mu           sync.Mutex
	identities   map[string]*identity
	certificates map[string]*ssh.Certificate
	agentKeys    map[string][]ssh.Signer
	sockets      []io.Closer
}

// identity is a key file.
type identity struct {
	path   string
	public ssh.PublicKey // nil if not even that can be read
	err    error         // why the private half cannot be used
	locked []byte        // the file, if it needs a passphrase

	mu        sync.Mutex
	signer    ssh.Signer
	unlockErr error
}

func remember[V any](k *keyring, cache *map[string]V, key string, read func(string) V) V {
	k.mu.Lock()
	defer k.mu.Unlock()
	if *cache == nil {
		*cache = map[string]V{}
	}
	v, ok := (*cache)[key]
	if !ok {
		v = read(key)
		(*cache)[key] = v
	}
	return v
}

func (k *keyring) identity(path string) *identity {
	return remember(k, &k.identities, path, readIdentity)
}

// certificate returns nil if path holds none.
func (k *keyring) certificate(path string) *ssh.Certificate {
	return remember(k, &k.certificates, path, func(path string) *ssh.Certificate {
		certificate, _ := readPublicKey(path).(*ssh.Certificate)
		return certificate
	})
}

// fromAgent returns nothing if no agent listens on socket, which ssh takes in silence too.
func (k *keyring) fromAgent(socket string) []ssh.Signer {
	return remember(k, &k.agentKeys, socket, func(socket string) []ssh.Signer {
		conn, err := net.Dial("unix", socket)
		if err != nil {
			return nil
		}
		k.sockets = append(k.sockets, conn)
		signers, _ := agent.NewClient(conn).Signers()
		return signers
	})
}

func (k *keyring) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, socket := range k.sockets {
		socket.Close()
	}
}

func readPublicKey(path string) ssh.PublicKey {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}

func readIdentity(path string) *identity {
	id := &identity{path: path, public: readPublicKey(path + ".pub")}
	data, err := os.ReadFile(path)
	if err != nil {
		id.err = err
		return id
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(data); err == nil { // it picks one of the agent's keys
		id.public, id.err = public, fmt.Errorf("%s is a public key, and no ssh-agent holds its private half", path)
		return id
	}
	id.signer, err = ssh.ParsePrivateKey(bytes.TrimPrefix(data, []byte("\ufeff")))
	if missing, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		id.locked, err = data, nil
		if missing.PublicKey != nil {
			id.public = missing.PublicKey
		}
	} else if err == nil {
		id.public = id.signer.PublicKey()
	}
	switch {
	case err != nil && !bytes.Contains(data, []byte("PRIVATE KEY")):
		id.err = fmt.Errorf("%s is not a private key", path)
	case err != nil || id.public != nil && strings.HasPrefix(id.public.Type(), "sk-"):
		id.err = fmt.Errorf("%s %w", path, errForeignKey)
	case readableByOthers(path):
		id.err = fmt.Errorf("%s is not used because others can read it (chmod 600 it)", path)
	}
	return id
}

func readableByOthers(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(owner.Uid) == os.Getuid() && info.Mode()&0o077 != 0
}

// unlock returns the private key. However many hosts want it, the user is asked only in one go.
func (id *identity) unlock(ask func(question string) (string, error)) (ssh.Signer, error) {
	id.mu.Lock()
	defer id.mu.Unlock()
	if id.signer != nil || id.unlockErr != nil {
		return id.signer, id.unlockErr
	}
	for range 3 {
		passphrase, err := ask(fmt.Sprintf("Enter passphrase for key '%s': ", id.path))
		if err != nil {
			id.unlockErr = fmt.Errorf("%s needs a passphrase, and %w; add it to ssh-agent", id.path, err)
			return nil, id.unlockErr
		}
		if signer, err := ssh.ParsePrivateKeyWithPassphrase(id.locked, []byte(passphrase)); err == nil {
			id.signer = signer
			return signer, nil
		}
	}
	id.unlockErr = fmt.Errorf("the passphrase for %s is wrong", id.path)
	return nil, id.unlockErr
}

// lockedSigner asks for a passphrase only once a server has said that it would take the key.
type lockedSigner struct {
	public ssh.PublicKey
	unlock func() (ssh.Signer, error)
}

func (s lockedSigner) PublicKey() ssh.PublicKey { return s.public }

func (s lockedSigner) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, "")
}

func (s lockedSigner) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := s.unlock()
	if err != nil {
		return nil, err
	}
	if choosy, ok := signer.(ssh.AlgorithmSigner); ok {
		return choosy.SignWithAlgorithm(random, data, algorithm)
	}
	return signer.Sign(random, data)
}
