package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote/sshconfig"
)

// authentication picks the ways to log in to one server, one after another.
type authentication struct {
	ctx    context.Context
	dialer *Dialer
	login
	hostKey *hostKeyCheck

	keys         []ssh.Signer // yet to be offered
	keysListed   bool
	offered      int
	gavePassword bool
	// notes are the reasons why keys could not be used.
	notes []string
	// systemMay names a way to log in that only the system's ssh has.
	systemMay string
}

func (a *authentication) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	for _, method := range a.settings.AuthMethods {
		if !slices.Contains(state.AllowedMethods, method) {
			continue
		}
		fresh := !slices.Contains(state.TriedMethods, method) && !slices.Contains(state.PartialSuccessMethods, method)
		mayAnswer := fresh && !a.hostKey.distrusted && (a.password != "" && !a.gavePassword || a.mayAsk())
		switch {
		case method == "gssapi-with-mic":
			a.systemMay = "GSSAPI"
		case method == "publickey":
			// One at a time, so that a key which cannot sign does not take the rest with it.
			if key, ok := a.nextKey(); ok {
				return ssh.PublicKeys(key), nil
			}
		case method == "password" && mayAnswer:
			return ssh.PasswordCallback(func() (string, error) { return a.answer("password: ", true) }), nil
		case method == "keyboard-interactive" && mayAnswer:
			return ssh.KeyboardInteractive(a.challenge), nil
		}
	}
	return nil, a.denial(state.AllowedMethods)
}

func (a *authentication) mayAsk() bool { return a.jumpDepth > 0 && !a.settings.BatchMode }

func (a *authentication) askUser(question string, secret bool) (string, error) {
	if a.settings.BatchMode {
		return "", errors.New("BatchMode forbids asking")
	}
	if err := a.dialer.asking.enter(a.ctx); err != nil {
		return "", err
	}
	defer a.dialer.asking.leave()
	return a.dialer.ask(a.ctx, question, secret)
}

// answer gives the password once: a second prompt means that it was wrong, or wants something else.
func (a *authentication) answer(prompt string, secret bool) (string, error) {
	if a.mayAsk() {
		return a.askUser(fmt.Sprintf("(%s@%s) %s", a.settings.User, a.settings.HostName, prompt), secret)
	}
	if a.gavePassword || !secret {
		a.notes = append(a.notes, fmt.Sprintf("the server also asked %.80q", prompt))
		return "", nil
	}
	a.gavePassword = true
	return a.password, nil
}

func (a *authentication) challenge(_, _ string, prompts []string, echoes []bool) ([]string, error) {
	answers := make([]string, len(prompts))
	for i, prompt := range prompts {
		var err error
		if answers[i], err = a.answer(prompt, !echoes[i]); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

func (a *authentication) denial(allowed []string) error {
	s := a.settings
	if isSocket(s.ControlPath) {
		a.systemMay = "the shared connection at " + s.ControlPath
	}
	if a.systemMay != "" && !a.gavePassword {
		return needsSystemError{errors.New(a.systemMay)}
	}
	// A server that refuses a key names the methods that are left. With none, it has hung up or the network has failed.
	if len(allowed) == 0 && !a.gavePassword {
		return networkError{diag.Errorf(diag.Pos{}, "%s@%s: the connection ended while logging in", s.User, s.HostName).
			WithHint("a server hangs up after too many wrong keys; %d were offered, and IdentitiesOnly limits them", a.offered)}
	}
	message := fmt.Sprintf("%s@%s: Permission denied (%s)", s.User, s.HostName, strings.Join(allowed, ","))
	hint := fmt.Sprintf("the server took none of the %d keys offered; check the user, and the key file or ssh-agent", a.offered)
	switch {
	case a.gavePassword:
		message, hint = message+": incorrect password", "check the user and the password"
	case a.password != "" && a.hostKey.distrusted:
		hint = "the password was withheld because the host's key has changed"
	case a.offered == 0:
		hint = "there was no key to offer; name a key file, add a key to ssh-agent, or give a password"
	}
	err := diag.Errorf(diag.Pos{}, "%s", strings.Join(append([]string{message}, slices.Compact(a.notes)...), "; ")).WithHint("%s", hint)
	if a.gavePassword {
		return err // never tried again, since that could lock the account
	}
	return keysFailedError{err}
}

// keysFailedError means that no key got in. The library does not tell a refused key from a connection that broke meanwhile.
type keysFailedError struct{ error }

func (e keysFailedError) Unwrap() error { return e.error }

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeSocket != 0
}

func (a *authentication) nextKey() (ssh.Signer, bool) {
	if !a.keysListed {
		a.keys, a.keysListed = a.listKeys(), true
	}
	for len(a.keys) > 0 {
		key, ok := restrictAlgorithms(a.keys[0], a.settings)
		a.keys = a.keys[1:]
		if ok {
			a.offered++
			return key, true
		}
	}
	return nil, false
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// listKeys orders the keys as ssh does: certificates, the configured keys that the agent holds,
// the agent's other keys, and the remaining files.
func (a *authentication) listKeys() []ssh.Signer {
	s, ring := a.settings, &a.dialer.keys
	var agentOnly, inAgent, inFiles []ssh.Signer
	if s.AgentSocket != "" {
		agentOnly = slices.Clone(ring.fromAgent(s.AgentSocket))
	}
	certificateFiles := slices.Clone(s.CertificateFiles)
	for _, path := range s.IdentityFiles {
		id := ring.identity(path)
		certificateFiles = append(certificateFiles, path+"-cert.pub")
		i := slices.IndexFunc(agentOnly, func(held ssh.Signer) bool { return id.public != nil && sameKey(held.PublicKey(), id.public) })
		if i >= 0 {
			inAgent = append(inAgent, agentOnly[i])
			agentOnly = slices.Delete(agentOnly, i, i+1)
		} else if signer := a.fileSigner(id); signer != nil {
			inFiles = append(inFiles, signer)
		}
	}
	var certified []ssh.Signer
	for _, path := range certificateFiles {
		certificate := ring.certificate(path)
		if certificate == nil {
			continue
		}
		for _, holder := range slices.Concat(inAgent, agentOnly, inFiles) {
			if signer, err := ssh.NewCertSigner(certificate, holder); err == nil {
				certified = append(certified, signer)
				break
			}
		}
	}
	if s.IdentitiesOnly {
		agentOnly = nil
	}
	return slices.Concat(certified, inAgent, agentOnly, inFiles)
}

// fileSigner returns nil, and notes why, if the key cannot be used.
func (a *authentication) fileSigner(id *identity) ssh.Signer {
	unlock := func() (ssh.Signer, error) {
		signer, err := id.unlock(func(question string) (string, error) { return a.askUser(question, true) })
		if err != nil {
			a.notes = append(a.notes, err.Error())
		}
		return signer, err
	}
	switch {
	case errors.Is(id.err, errForeignKey), id.locked != nil && a.settings.UseKeychain:
		a.systemMay = "the key " + id.path
	case errors.Is(id.err, fs.ErrNotExist) && a.settings.DefaultIdentities:
	case id.err != nil:
		a.notes = append(a.notes, id.err.Error())
	case id.locked != nil && id.public != nil:
		return lockedSigner{public: id.public, unlock: unlock}
	default:
		signer, _ := unlock()
		return signer
	}
	return nil
}

// restrictAlgorithms applies PubkeyAcceptedAlgorithms and RequiredRSASize.
func restrictAlgorithms(signer ssh.Signer, s *sshconfig.Settings) (ssh.Signer, bool) {
	public, err := ssh.ParsePublicKey(signer.PublicKey().Marshal()) // an agent's keys come unparsed
	if err != nil || isShortRSA(plainKey(public), s.MinRSABits) {
		return nil, false
	}
	choosy, canChoose := signer.(ssh.AlgorithmSigner)
	if s.KeyAlgorithms == "" || !canChoose {
		return signer, true
	}
	_, isCertificate := public.(*ssh.Certificate)
	allowed := slices.DeleteFunc(signatureAlgorithms(plainKey(public)), func(algorithm string) bool {
		names := []string{algorithm}
		if isCertificate {
			names[0] = strings.TrimSuffix(algorithm, "@openssh.com") + "-cert-v01@openssh.com"
		}
		return len(s.KeyAlgorithms.Apply(names, names)) == 0
	})
	if len(allowed) == 0 {
		return nil, false
	}
	restricted, err := ssh.NewSignerWithAlgorithms(choosy, allowed)
	return restricted, err == nil
}
