package sshconfig

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// HostKeyPolicy says what to do about a host key that is not on record.
type HostKeyPolicy int

// The values of StrictHostKeyChecking.
const (
	AskAboutNew HostKeyPolicy = iota
	RefuseNew
	AcceptNew
	AcceptAny // a changed key too
)

// Settings are the options in force for one host, with defaults filled in and paths expanded.
type Settings struct {
	// NeedsSystem names an option that only the system's ssh can honour. Empty means that there is none.
	NeedsSystem string
	// ConfigFile is the value of -F, which also holds for jump hosts.
	ConfigFile string

	HostName, User          string
	Port                    int
	ProxyJump, ProxyCommand string
	// ProxyGroup is the same for all hosts that are reached through one proxy.
	ProxyGroup           string
	Network, BindAddress string
	ControlPath          string

	ConnectTimeout     time.Duration
	ConnectionAttempts int
	TCPKeepAlive       bool
	// AliveInterval and AliveCount are negative where they are not configured.
	AliveInterval time.Duration
	AliveCount    int

	HostKeyPolicy                                 HostKeyPolicy
	HostKeyAlias                                  string
	UserKnownHosts, GlobalKnownHosts              []string
	HashKnownHosts, TrustLocalhost                bool
	Ciphers, MACs, KeyExchanges                   Algorithms
	HostKeyAlgorithms, KeyAlgorithms, CASignature Algorithms
	MinRSABits                                    int

	// AuthMethods are the allowed ones, in order, by their names in the protocol.
	AuthMethods                     []string
	IdentityFiles, CertificateFiles []string
	// DefaultIdentities is set if IdentityFiles are only the usual places to look.
	DefaultIdentities                      bool
	IdentitiesOnly, BatchMode, UseKeychain bool
	// AgentSocket is the ssh-agent to log in with, and ForwardSocket the one to show to the host.
	AgentSocket, ForwardSocket string
	// Env holds the NAME=value pairs to offer to the server.
	Env []string
}

func (e *evaluation) settings(hostName, configFile string) *Settings {
	s := &Settings{
		ConfigFile:         configFile,
		HostName:           hostName,
		User:               cmp.Or(e.text("user"), e.resolver.LocalUser),
		Port:               e.number("port", 22),
		Network:            cmp.Or(map[string]string{"inet": "tcp4", "inet6": "tcp6"}[e.word("addressfamily")], "tcp"),
		BindAddress:        e.text("bindaddress"),
		ConnectTimeout:     e.interval("connecttimeout", 0),
		ConnectionAttempts: e.number("connectionattempts", 1),
		TCPKeepAlive:       e.flag("tcpkeepalive", true),
		AliveInterval:      e.interval("serveraliveinterval", -1),
		AliveCount:         e.number("serveralivecountmax", -1),
		HostKeyPolicy:      e.hostKeyPolicy(),
		HostKeyAlias:       e.word("hostkeyalias"),
		HashKnownHosts:     e.flag("hashknownhosts", false),
		TrustLocalhost:     e.flag("nohostauthenticationforlocalhost", false),
		Ciphers:            Algorithms(e.text("ciphers")),
		MACs:               Algorithms(e.text("macs")),
		KeyExchanges:       Algorithms(e.text("kexalgorithms")),
		HostKeyAlgorithms:  Algorithms(e.text("hostkeyalgorithms")),
		KeyAlgorithms:      Algorithms(e.text("pubkeyacceptedalgorithms")),
		CASignature:        Algorithms(e.text("casignaturealgorithms")),
		MinRSABits:         e.number("requiredrsasize", 1024),
		AuthMethods:        e.authMethods(),
		IdentitiesOnly:     e.flag("identitiesonly", false),
		BatchMode:          e.flag("batchmode", false),
		UseKeychain:        e.flag("usekeychain", false),
		DefaultIdentities:  len(e.identityFiles) == 0,
		Env:                e.environment(),
	}
	e.expandPaths(s)
	s.NeedsSystem = e.foreign
	return s
}

func (e *evaluation) expandPaths(s *Settings) {
	if proxy, ok := e.first["proxy"]; ok && !strings.EqualFold(proxy.args[0], "none") {
		s.ProxyGroup = proxy.text
		if proxy.keyword == "proxyjump" {
			s.ProxyJump = e.expandTokens(proxy.args[0], s)
		} else {
			s.ProxyCommand = e.expandTokens(proxy.text, s)
		}
	}
	identities := e.identityFiles
	if s.DefaultIdentities {
		identities = []string{"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk"}
	}
	s.IdentityFiles = e.paths(s, identities)
	s.CertificateFiles = e.paths(s, e.certificateFiles)
	s.UserKnownHosts = e.paths(s, e.list("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2"))
	s.GlobalKnownHosts = e.paths(s, e.list("globalknownhostsfile", "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"))
	s.ControlPath = strings.Join(e.paths(s, e.list("controlpath")), "")

	s.AgentSocket = e.socket(s, cmp.Or(e.text("identityagent"), "SSH_AUTH_SOCK"))
	switch e.word("forwardagent") {
	case "", "no", "false":
	case "yes", "true":
		s.ForwardSocket = s.AgentSocket
	default:
		s.ForwardSocket = e.socket(s, e.text("forwardagent"))
	}
}

func (e *evaluation) socket(s *Settings, spec string) string {
	if spec == "SSH_AUTH_SOCK" || strings.HasPrefix(spec, "$") && !strings.HasPrefix(spec, "${") {
		return os.Getenv(strings.TrimPrefix(spec, "$"))
	}
	return strings.Join(e.paths(s, []string{spec}), "")
}

func (e *evaluation) paths(s *Settings, templates []string) []string {
	var paths []string
	for _, template := range templates {
		if !strings.EqualFold(template, "none") {
			paths = append(paths, e.expandTokens(e.expandVariables(e.resolver.expandTilde(template)), s))
		}
	}
	return paths
}

func (e *evaluation) expandVariables(text string) string {
	before, after, found := strings.Cut(text, "${")
	if !found {
		return text
	}
	name, rest, closed := strings.Cut(after, "}")
	content, isSet := os.LookupEnv(name)
	if !closed || !isSet {
		e.needSystem(directive{name: text})
	}
	return before + strings.ReplaceAll(content, "%", "%%") + e.expandVariables(rest)
}

func (e *evaluation) expandTokens(text string, s *Settings) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "%")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		token := after[:min(1, len(after))]
		out.WriteString(e.token(token, s))
		text = after[len(token):]
	}
}

func (e *evaluation) token(token string, s *Settings) string {
	switch token {
	case "%":
		return "%"
	case "h":
		return s.HostName
	case "n":
		return e.original
	case "k":
		return cmp.Or(s.HostKeyAlias, e.original)
	case "p":
		return strconv.Itoa(s.Port)
	case "r":
		return s.User
	case "j":
		return s.ProxyJump
	case "u":
		return e.resolver.LocalUser
	case "d":
		return e.resolver.Home
	case "i":
		return strconv.Itoa(os.Getuid())
	case "l":
		name, _ := os.Hostname()
		return name
	case "L":
		short, _, _ := strings.Cut(e.token("l", s), ".")
		return short
	case "C":
		digest := sha1.Sum(fmt.Append(nil, e.token("l", s), s.HostName, strconv.Itoa(s.Port), s.User))
		return hex.EncodeToString(digest[:])
	}
	e.needSystem(directive{name: "%" + token})
	return ""
}

func (e *evaluation) list(keyword string, defaults ...string) []string {
	if d, ok := e.first[keyword]; ok {
		return d.args
	}
	return defaults
}

func (e *evaluation) flag(keyword string, unset bool) bool {
	if word := e.word(keyword); word != "" {
		return word == "yes" || word == "true"
	}
	return unset
}

func (e *evaluation) number(keyword string, unset int) int {
	if n, err := strconv.Atoi(e.text(keyword)); err == nil {
		return n
	}
	return unset
}

func (e *evaluation) interval(keyword string, unset time.Duration) time.Duration {
	if interval, ok := parseInterval(e.word(keyword)); ok {
		return interval
	}
	return unset
}

func (e *evaluation) hostKeyPolicy() HostKeyPolicy {
	switch e.word("stricthostkeychecking") {
	case "yes", "true":
		return RefuseNew
	case "no", "false", "off":
		return AcceptAny
	case "accept-new":
		return AcceptNew
	}
	return AskAboutNew
}

func (e *evaluation) authMethods() []string {
	allowed := map[string]bool{
		"gssapi-with-mic":      e.flag("gssapiauthentication", false),
		"publickey":            e.flag("pubkeyauthentication", true),
		"keyboard-interactive": e.flag("kbdinteractiveauthentication", true),
		"password":             e.flag("passwordauthentication", true),
	}
	order := cmp.Or(e.text("preferredauthentications"), "gssapi-with-mic,publickey,keyboard-interactive,password")
	return slices.DeleteFunc(strings.Split(order, ","), func(method string) bool { return !allowed[method] })
}

func (e *evaluation) environment() []string {
	var pairs []string
	if len(e.sendEnv) > 0 {
		for _, pair := range os.Environ() {
			if name, _, _ := strings.Cut(pair, "="); MatchList(e.sendEnv, name) {
				pairs = append(pairs, pair)
			}
		}
	}
	return append(pairs, e.list("setenv")...)
}
