// Package steward is what Slipway leaves running on each control plane, as a role of the agent's program. It
// approves kubelets' certificates, renews the pools' tokens, forgets their dead nodes, and takes backups.
package steward

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/kube"
)

const (
	kubernetesDir = "/etc/kubernetes"
	stateDir      = "/var/lib/slipway/cluster"
	// turn is short, since a new node waits for its certificates.
	turn = 2 * time.Second
)

// Main runs one of the steward's commands, and returns the exit code.
func Main(args []string) int {
	log.SetFlags(0) // the journal has the time
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	switch command := args[0]; {
	case command == "serve":
		serve(ctx)
	case command == "backup" && len(args) > 2:
		err = backUp(ctx, args[1], "asked", args[2:])
	case command == "scheduled-backup":
		err = backUpOnSchedule(ctx)
	case command == "reencrypt":
		err = reencrypt(ctx)
	case command == "defragment":
		err = defragment(ctx)
	default:
		err = fmt.Errorf("the steward has no command %q", args)
	}
	if err != nil {
		log.Print(err)
		return 1
	}
	return 0
}

// round is one look at the cluster. The stewards of all control planes work at once, so each duty is safe to repeat.
type round struct {
	*kube.Client
	settings
	now time.Time
	// report logs why a request is left alone.
	report func(format string, args ...any)
}

type duty struct {
	name  string
	every time.Duration
	do    func(*round, context.Context) error
}

func duties() []duty {
	return []duty{
		{"approve certificates", turn, (*round).approveCertificates},
		{"renew the pools' tokens", 10 * time.Second, (*round).renewTokens},
		{"forget dead nodes", 5 * time.Minute, (*round).forgetDeadNodes},
	}
}

func serve(ctx context.Context) {
	due, said := map[string]time.Time{}, map[string]time.Time{}
	report := func(format string, args ...any) {
		const quiet, mostLines = 10 * time.Minute, 10_000
		if len(said) > mostLines {
			clear(said)
		}
		if line := fmt.Sprintf(format, args...); time.Since(said[line]) > quiet {
			said[line] = time.Now()
			log.Print(line)
		}
	}
	for ctx.Err() == nil {
		if err := takeTurn(ctx, due, report); err != nil {
			report("%v", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(turn):
		}
	}
}

// takeTurn reads the settings and the login anew, since 'up' and 'certs renew' replace them.
func takeTurn(ctx context.Context, due map[string]time.Time, report func(string, ...any)) error {
	given, err := readSettings()
	if err != nil {
		return err
	}
	client, err := connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	client.Patience = 0
	r := &round{Client: client, settings: given, now: time.Now(), report: report}
	for _, d := range duties() {
		if r.now.Before(due[d.name]) {
			continue
		}
		if err := d.do(r, ctx); err != nil {
			report("cannot %s: %v", d.name, err)
		} else {
			due[d.name] = r.now.Add(d.every)
		}
	}
	return nil
}

// connect reaches this host's own API server, as the administrator.
func connect(ctx context.Context) (*kube.Client, error) {
	const path = kubernetesDir + "/admin.conf"
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := kube.ParseKubeconfig(text, path)
	if err != nil {
		return nil, err
	}
	config, err := kube.SelectContext([]kube.Kubeconfig{file}, "")
	if err != nil {
		return nil, err
	}
	config.Server = "https://127.0.0.1:6443"
	return kube.New(ctx, config)
}
