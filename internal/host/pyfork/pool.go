// Package pyfork runs Python programs without paying for the interpreter's start each time: a
// long-lived Python imports their library once, and forks for each.
package pyfork

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/host/process"
)

// Archive is a zip of Python files. An entry's comment, if any, is the file's name in tracebacks.
type Archive struct {
	Digest  string
	Content []byte
}

// Job is one run of a program.
type Job struct {
	Interpreter []string
	Env         process.Environment
	// Preload names the module of Library to import ahead of the fork.
	Library Archive
	Preload string
	// Main names the module of Program to run as __main__.
	Program Archive
	Main    string
	// Bytes and Texts are set as globals of the preloaded module.
	Bytes, Texts map[string]string
	// OnDisk also unpacks the archives, for a program that starts another interpreter on them.
	OnDisk bool
}

// maxServers bounds the Pythons that differ in interpreter, library or start-up environment.
const maxServers = 8

// Pool is safe for concurrent use. Its Pythons end when this process does.
type Pool struct {
	mu      sync.Mutex
	servers []*server
}

// errStale means that the server ran nothing, and that a new one may do better.
var errStale = errors.New("the Python process ended before it took the job")

// Run runs a job in a session of its own, which ends when ctx does. A non-zero exit is not an error.
func (p *Pool) Run(ctx context.Context, job Job) (process.Result, error) {
	for attempt := 0; ; attempt++ {
		s, err := p.serverFor(ctx, job)
		if err != nil {
			return process.Result{}, err
		}
		result, err := s.run(ctx, job)
		if !errors.Is(err, errStale) {
			return result, err
		}
		p.retire(s)
		if last := s.outcome(); last.Code != 0 || attempt == 3 {
			return last, nil // what the interpreter said is the best account of why it cannot start
		}
	}
}

func (p *Pool) serverFor(ctx context.Context, job Job) (*server, error) {
	key := strings.Join(slices.Concat(job.Interpreter, []string{job.Library.Digest}, startupVariables(job.Env)), "\x00")
	p.mu.Lock()
	defer p.mu.Unlock()
	if at := slices.IndexFunc(p.servers, func(s *server) bool { return s.key == key }); at >= 0 {
		return p.servers[at], nil
	}
	s, err := startServer(ctx, key, job)
	if err != nil {
		return nil, err
	}
	if p.servers = append(p.servers, s); len(p.servers) > maxServers {
		p.servers[0].socket.Close() // its running jobs go on
		p.servers = p.servers[1:]
	}
	return s, nil
}

func (p *Pool) retire(s *server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.servers = slices.DeleteFunc(p.servers, func(other *server) bool { return other == s })
	s.socket.Close()
}

// startupVariables returns those that choose the interpreter or that it reads only as it starts.
func startupVariables(env process.Environment) []string {
	prefixes := []string{"PYTHON", "PYENV_", "LC_", "LANG", "LD_", "HOME=", "PATH=", "OPENSSL_", "VIRTUAL_ENV="}
	return slices.DeleteFunc(append(slices.Clone(env.Vars), "PATH="+env.Dir), func(pair string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(pair, prefix) })
	})
}
