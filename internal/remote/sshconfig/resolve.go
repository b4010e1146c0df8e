// Package sshconfig works out what OpenSSH's configuration files and options mean for one host,
// and whether that takes more than the built-in client can do.
package sshconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Resolver reads each configuration file once. It is safe for concurrent use.
type Resolver struct {
	// Home and LocalUser are those of whoever runs the controller. SystemFile is the machine's configuration.
	Home, LocalUser, SystemFile string

	mu    sync.Mutex
	files map[string][][]directive // by the value of -F
}

// NewResolver returns a Resolver for the current user. Like ssh, it prefers the account's home to $HOME.
func NewResolver() *Resolver {
	r := &Resolver{Home: os.Getenv("HOME"), LocalUser: os.Getenv("USER"), SystemFile: "/etc/ssh/ssh_config"}
	if me, err := user.Current(); err == nil {
		r.Home, r.LocalUser = me.HomeDir, me.Username
	}
	return r
}

// Resolve returns the settings that "ssh ARGS HOST" would have.
func (r *Resolver) Resolve(host string, args []string) (*Settings, error) {
	line, err := parseCommandLine(args)
	if err != nil {
		return nil, err
	}
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		_ = line.addFlag('l', host[:at]) // only -o can fail
		host = host[at+1:]
	}
	// Names end up in a ProxyCommand, which a shell reads.
	if host == "" || host[0] == '-' || strings.ContainsAny(host, "'`\"$\\;&<>|(){},") || hasSpaceOrControl(host) {
		return nil, fmt.Errorf("%q is not a host's name or address", host)
	}
	files, err := r.load(line.configFile)
	if err != nil {
		return nil, err
	}
	e := &evaluation{resolver: r, original: host, host: host, first: map[string]directive{}, foreign: line.foreign}
	e.apply(line.directives)
	if name := e.text("user"); strings.HasPrefix(name, "-") || strings.ContainsAny(name, "'`\";&<>|(){}\n\r") {
		return nil, fmt.Errorf("%q is not a user's name", name)
	}
	for _, file := range files {
		e.apply(file)
	}
	hostName := e.hostName()
	if e.wantsFinal {
		e.final, e.host = true, hostName
		e.first["hostname"] = directive{args: []string{strings.ReplaceAll(hostName, "%", "%%")}}
		for _, file := range files {
			e.apply(file)
		}
	}
	return e.settings(hostName, line.configFile), nil
}

func hasSpaceOrControl(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r == 0x7f })
}

func (r *Resolver) load(configFile string) ([][]directive, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if files, ok := r.files[configFile]; ok || strings.EqualFold(configFile, "none") {
		return files, nil
	}
	userDir := filepath.Join(r.Home, ".ssh")
	sources := [][2]string{{filepath.Join(userDir, "config"), userDir}, {r.SystemFile, filepath.Dir(r.SystemFile)}}
	if configFile != "" {
		sources = [][2]string{{configFile, userDir}}
	}
	var files [][]directive
	for _, source := range sources {
		directives, err := r.parseFile(source[0], source[1], 0)
		if err != nil && (configFile != "" || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		files = append(files, directives)
	}
	if r.files == nil {
		r.files = map[string][][]directive{}
	}
	r.files[configFile] = files
	return files, nil
}

func (r *Resolver) expandTilde(path string) string {
	name, isHome := strings.CutPrefix(path, "~")
	if !isHome {
		return path
	}
	name, rest, _ := strings.Cut(name, "/")
	if name == "" {
		return filepath.Join(r.Home, rest)
	}
	if owner, err := user.Lookup(name); err == nil {
		return filepath.Join(owner.HomeDir, rest)
	}
	return path
}

// evaluation gathers the directives that apply to one host.
type evaluation struct {
	resolver          *Resolver
	original, host    string
	final, wantsFinal bool

	first                                    map[string]directive // the first value is the one that counts
	identityFiles, certificateFiles, sendEnv []string
	foreign                                  string
}

func (e *evaluation) needSystem(what fmt.Stringer) { e.foreign = cmp.Or(e.foreign, what.String()) }

func (e *evaluation) apply(directives []directive) {
	active := true
	for _, d := range directives {
		switch {
		case d.keyword == "host":
			active = MatchList(d.args, e.host)
		case d.keyword == "match":
			active = e.matches(d)
		case active:
			e.set(d)
		}
	}
}

func (e *evaluation) set(d directive) {
	addOnce := func(list *[]string) {
		if !slices.Contains(*list, d.args[0]) {
			*list = append(*list, d.args[0])
		}
	}
	keyword := canonicalKeyword(d.keyword)
	switch keyword {
	case "include":
		if strings.ContainsAny(d.text, "%$") {
			e.needSystem(d)
		}
		for _, file := range d.included {
			e.apply(file)
		}
	case "identityfile":
		addOnce(&e.identityFiles)
	case "certificatefile":
		addOnce(&e.certificateFiles)
	case "sendenv":
		for _, pattern := range d.args {
			if removed, ok := strings.CutPrefix(pattern, "-"); ok {
				e.sendEnv = slices.DeleteFunc(e.sendEnv, func(earlier string) bool { return Match(removed, earlier) })
			} else {
				e.sendEnv = append(e.sendEnv, pattern)
			}
		}
	default:
		if _, isSet := e.first[keyword]; isSet {
			return
		}
		e.first[keyword] = d
		excused := MatchList(strings.Split(e.word("ignoreunknown"), ","), keyword)
		if known, fits := builtIn(d); !fits && (known || !excused) {
			e.needSystem(d)
		}
	}
}

// matches evaluates a Match line. If that takes ssh itself, it says so and reports false.
func (e *evaluation) matches(d directive) bool {
	matched, undecided := true, false
	for args := d.args; len(args) > 0; {
		criterion, negated := strings.CutPrefix(strings.ToLower(args[0]), "!")
		args = args[1:]
		var patterns []string
		if criterion != "all" && criterion != "final" && criterion != "canonical" {
			if len(args) == 0 {
				undecided = true
				break
			}
			patterns, args = strings.Split(args[0], ","), args[1:]
		}
		var holds bool
		switch criterion {
		case "all":
			holds = true
		case "final", "canonical":
			e.wantsFinal = e.wantsFinal || criterion == "final"
			holds = e.final
		case "host":
			holds = matchHost(patterns, e.hostName())
		case "originalhost":
			holds = matchHost(patterns, e.original)
		case "user":
			holds = MatchList(patterns, cmp.Or(e.text("user"), e.resolver.LocalUser))
		case "localuser":
			holds = MatchList(patterns, e.resolver.LocalUser)
		default:
			undecided = true
			continue
		}
		matched = matched && holds != negated
	}
	if matched && undecided {
		e.needSystem(d)
	}
	return matched && !undecided
}

func matchHost(patterns []string, host string) bool {
	return MatchList(strings.Split(strings.ToLower(strings.Join(patterns, ",")), ","), strings.ToLower(host))
}

func (e *evaluation) hostName() string {
	name := e.host
	if template := e.text("hostname"); template != "" {
		name = strings.NewReplacer("%%", "%", "%h", e.host).Replace(template)
	}
	if _, err := netip.ParseAddr(name); err == nil {
		return name // an interface's name keeps its case
	}
	return strings.ToLower(name)
}

// text is an option's value, and word is that in lower case.
func (e *evaluation) text(keyword string) string {
	if d, ok := e.first[keyword]; ok {
		return d.args[0]
	}
	return ""
}

func (e *evaluation) word(keyword string) string { return strings.ToLower(e.text(keyword)) }
