//go:build lab

package kubespray

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/agentbin"
	"github.com/slipway-project/slipway/internal/remote/sshtest"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// double is an SSH server that stands for a real host. At first it passes requests on, and notes the answers.
// Once it replays, any number of hosts can be it.
type double struct {
	pool *remote.Pool
	real remote.Target

	isReplaying atomic.Bool
	answers     sync.Map
	// unheard counts the requests that the real host was never asked.
	unheard atomic.Int64
}

var (
	digits         = regexp.MustCompile(`\d+`)
	failurePattern = regexp.MustCompile(`(?s)\n(fatal|failed|ERROR|error).*`)
)

// remember returns the answer to the first of the questions that has one. Hosts differ in their numbers, so those do not count.
func (d *double) remember(ask func() (*value.Dict, error), questions ...string) (*value.Dict, error) {
	if d.isReplaying.Load() {
		for _, question := range questions {
			if answer, isKnown := d.answers.Load(digits.ReplaceAllString(question, "")); isKnown {
				return answer.(*value.Dict), nil
			}
		}
		d.unheard.Add(1)
		return value.DictOf("changed", false, "rc", 0, "stdout", "", "stderr", ""), nil
	}
	answer, err := ask()
	for _, question := range questions {
		d.answers.Store(digits.ReplaceAllString(question, ""), answer)
	}
	return answer, err
}

func (d *double) handle(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	args := request.Args
	subject := cmp.Or(args.GetString("path"), args.GetString("dest"), args.GetString("name"), value.Repr(args))
	return d.remember(func() (*value.Dict, error) {
		passed := *request
		passed.Token, passed.Undo, passed.Sink = wire.Token{}, wire.Undo{}, nil
		return d.pool.Call(ctx, d.real, remote.Become{Method: "sudo"}, &passed)
	}, request.Op+value.Repr(args), request.Op+subject)
}

func (d *double) serve(ctx context.Context, command string, session io.ReadWriter) (exitCode int) {
	if strings.Contains(command, "sw_run") {
		_, _ = wire.Server{Handler: d.handle}.Serve(ctx, session, session) // the run reports any trouble
		return 0
	}
	answer, _ := d.remember(func() (*value.Dict, error) { // as does a raw task
		code, stdout, _, err := d.pool.Run(ctx, d.real, remote.Become{Method: "sudo"}, command)
		return value.DictOf("code", code, "stdout", stdout), err
	}, command)
	fmt.Fprint(session, answer.GetString("stdout"))
	code, _ := value.AsInt(answer.Get("code"))
	return int(code)
}

var peakPattern = regexp.MustCompile(`VmHWM:\s+(\d+)`)

// runMeasured also returns the command's peak memory in MiB. The kernel's own figure would include this process's.
func runMeasured(command *exec.Cmd) (out []byte, peak int, err error) {
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		return nil, 0, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case err := <-ended:
			return output.Bytes(), peak >> 10, err
		case <-time.After(100 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid)) // it may have just ended
			if match := peakPattern.FindSubmatch(status); match != nil {
				peak, _ = strconv.Atoi(string(match[1]))
			}
		}
	}
}

// BenchmarkManyWorkers measures the controller in a second run, with workers that answer as a real one did.
func BenchmarkManyWorkers(b *testing.B) {
	slipway, _ := filepath.Abs("../../bin/slipway") // a missing program fails its first run
	program, s := []string{slipway, "play"}, newSite(b)
	dir := s.reset(b)
	s.build(b, program, dir)
	pool := remote.NewPool(remote.Options{Agents: remote.AgentSource{agentbin.File(slipway)}})
	defer pool.Close()
	var doubles []*double
	var settings []string
	for _, host := range s.Hosts {
		original := remote.Target{Address: fmt.Sprint(s.Address(host)), User: lab.User, SSHArgs: strings.Join(s.SSHOptions(), " ")}
		d := &double{pool: pool, real: original}
		serve := func(command string, session io.ReadWriter) int { return d.serve(b.Context(), command, session) }
		t := sshtest.StartWithoutShell(b, serve).Target()
		doubles = append(doubles, d)
		settings = append(settings, fmt.Sprintf("ip=%s ansible_host=%s ansible_port=%d ansible_private_key_file=%s ansible_ssh_common_args=%q",
			d.real.Address, t.Address, t.Port, t.KeyFile, t.SSHArgs))
	}
	run := func(workers int) {
		inventory := fmt.Sprintf("[kube_control_plane]\nnode1 %s\n[etcd]\nnode1\n[kube_node]\nnode[2:%d] %s\n"+
			"[k8s_cluster:children]\nkube_control_plane\nkube_node\n[all:vars]\nansible_user=root\n", settings[0], 1+workers, settings[1])
		if workers > 1 {
			inventory += "kube_pods_subnet=10.128.0.0/12\n" // Kubespray's own has room for 64 nodes
		}
		sshtest.WriteFile(b, dir+"/hosts", inventory)
		command, start := s.command(program, dir, "cluster.yml"), time.Now()
		out, peak, err := runMeasured(command)
		if err != nil {
			b.Errorf("%d workers: %v\n%.2000s", workers, err, failurePattern.Find(out))
		}
		state, recaps := command.ProcessState, recapPattern.FindAllString(string(out), -1)
		fmt.Printf("%d workers: %.0f s, the controller %.1f s of CPU and %d MiB, %d requests unheard of\n  %s\n", workers,
			time.Since(start).Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peak,
			doubles[0].unheard.Swap(0)+doubles[1].unheard.Swap(0), recaps[len(recaps)-1])
	}
	run(1)
	for _, d := range doubles {
		d.isReplaying.Store(true)
	}
	for size := range strings.FieldsSeq(cmp.Or(os.Getenv("BENCH_HOSTS"), "100 1000")) {
		workers, err := strconv.Atoi(size)
		if err != nil {
			b.Fatal(err)
		}
		run(workers)
	}
}
