package shadow

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// shadow is the agent's side of one.
type shadow struct {
	keeper hostProcess
	// orders goes to the keeper, which ends when this is closed.
	orders *os.File
	// root is the shadow's root folder.
	root   *os.File
	layout layout
	calls  map[int32]callKind

	layers  *layers
	pending *pending
	// reads is nil unless they are noted.
	reads *reads

	starting sync.Mutex // one order at a time, and guards workers
	workers  map[order]*wire.Client

	mu        sync.Mutex
	workerIDs map[int]bool
	// running are the requests in hand. There is seldom more than one, and whatever happens is put down to all of them.
	running map[*job]bool
}

// job is a request in hand.
type job struct {
	task   int
	lacked []string
	// firstLack is when it first needed what the shadow lacks, and stop ends it.
	firstLack time.Time
	stop      func()
	// mayHaveWritten is set once it has started a program or opened a file to write.
	mayHaveWritten bool
}

// patience is how long a request may go on asking for the same thing, as a client that waits for its server does.
const patience = 3 * time.Second

// largestDefault bounds a shadow whose size is not given.
const largestDefault = 4 << 30

func open(size int64, notesAllReads bool) (*shadow, error) {
	var major, minor int
	_, _ = fmt.Sscanf(facts.Uname().Release, "%d.%d", &major, &minor)
	switch {
	case os.Geteuid() != 0:
		return nil, errors.New("a shadow needs root")
	case nativeArch == 0 || major < 5 || (major == 5 && minor < 9):
		return nil, fmt.Errorf("a shadow needs Linux 5.9 or later on amd64 or arm64, and this is %s", facts.Uname().Release)
	}
	orders, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	var complaints bytes.Buffer
	keeper := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"slipway", "agent", keeperRole, strconv.FormatInt(cmp.Or(size, defaultSize()), 10)},
		Stdin: theirs, Stderr: &complaints, Env: os.Environ(),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS},
	}
	s := &shadow{orders: orders, calls: judgedCalls(), workers: map[order]*wire.Client{}, workerIDs: map[int]bool{}, running: map[*job]bool{}}
	if notesAllReads {
		keeper.Env, s.reads = append(keeper.Env, notesReads+"=1"), &reads{seen: map[string]string{}}
	}
	if err := errors.Join(keeper.Start(), theirs.Close()); err != nil {
		return nil, fmt.Errorf("cannot make namespaces: %w", err)
	}
	files, err := receive(orders, &s.layout)
	if err != nil || len(files) != 2 {
		orders.Close()
		return nil, errors.New(cmp.Or(whyEnded(keeper, &complaints), "its keeper did not start"))
	}
	s.keeper = hostProcess(keeper.Process.Pid)
	if s.root, err = os.Open(s.keeper.file("root")); err != nil {
		orders.Close()
		return nil, err
	}
	s.layers = newLayers(os.NewFile(uintptr(files[1]), "layers"), s.layout.Overlays)
	s.pending = newPending(s.layers.dir(), s.resolve, s.reads)
	go listen(files[0], s.judge)
	return s, nil
}

func whyEnded(keeper *exec.Cmd, complaints *bytes.Buffer) string {
	_ = keeper.Wait() // its complaint says more
	return strings.TrimSpace(complaints.String())
}

// defaultSize is a quarter of the memory that is free, so that the host's own work does not notice.
func defaultSize() int64 {
	var kilobytes int64
	_, rest, _ := strings.Cut(facts.Host{}.Read("/proc/meminfo"), "MemAvailable:")
	_, _ = fmt.Sscan(rest, &kilobytes)
	return min(max(kilobytes<<10/4, 32<<20), largestDefault)
}

// resolve returns where a path leads in the shadow, or "" if nothing is there.
func (s *shadow) resolve(path string) string {
	fd, err := unix.Openat2(int(s.root.Fd()), path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	resolved, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", fd)) // it is open
	return resolved
}

func (s *shadow) has(path string) bool { return s.resolve(path) != "" }

func (s *shadow) isWorker(p hostProcess) bool {
	id := p.idInShadow()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.workerIDs[id]
}

// lack notes that the requests in hand need something that the shadow does not have.
func (s *shadow) lack(reason string) {
	const mostReasons = 3
	s.mu.Lock()
	defer s.mu.Unlock()
	for j := range s.running {
		if j.firstLack.IsZero() {
			j.firstLack = time.Now()
		} else if time.Since(j.firstLack) > patience && slices.Contains(j.lacked, reason) {
			j.stop()
		}
		if len(j.lacked) < mostReasons && !slices.Contains(j.lacked, reason) {
			j.lacked = append(j.lacked, reason)
		}
	}
}

func (s *shadow) noteActivity() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for j := range s.running {
		j.mayHaveWritten = true
	}
}

func (s *shadow) tasks() (tasks []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for j := range s.running {
		tasks = append(tasks, j.task)
	}
	return tasks
}

// begin puts a request in hand, until end is called.
func (s *shadow) begin(task int, stop func()) (j *job, end func()) {
	j = &job{task: task, stop: stop}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[j] = true
	return j, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, j)
	}
}

// run has a worker answer a request, and adds to its result what the shadow has noticed.
func (s *shadow) run(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	// Nothing in a shadow is worth finishing once the controller has gone.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-request.Detached:
			s.orders.Close()
		case <-ctx.Done():
		}
	}()
	working, stop := context.WithCancel(ctx)
	defer stop()
	j, end := s.begin(request.Shadow.Task, stop)
	result, err := s.answer(working, request)
	if end(); err != nil && working.Err() != nil && ctx.Err() == nil {
		result, err = &value.Dict{}, nil
	}
	if errors.Is(err, wire.ErrLost) {
		result, err, j.lacked = &value.Dict{}, nil, append(j.lacked, "it ends the process that runs it")
	}
	if err != nil {
		return nil, err
	}
	told := result.GetDict(wire.Notes)
	j.lacked = append(j.lacked, value.Strings(told.Get(NoteLacked))...)
	var changed []string
	if written := value.Strings(told.Get(NoteChanged)); j.mayHaveWritten || written != nil {
		changed = s.takeStock(ctx, j.task, written)
	}
	if reason := s.layers.shortage(result); reason != "" {
		j.lacked = append(j.lacked, reason)
	}
	result.Set(wire.Notes, value.DictOf(NoteLacked, j.lacked, NoteChanged, changed, NotePending, s.pending.hasAny()))
	return result, nil
}

func (s *shadow) answer(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	if request.Op == OpReboot {
		s.pending.add(Effect{Kind: KindReboot, Action: "reboot", Tasks: s.tasks()})
		return &value.Dict{}, nil
	}
	start, _ := os.Getwd() // that of the login, where a task under become starts too
	wanted := order{request.Shadow.User, request.Shadow.Path, cmp.Or(request.Shadow.Dir, start)}
	inner := *request
	inner.Token, inner.Undo, inner.Watch = wire.Token{}, wire.Undo{}, ""
	// A worker turns a request away if a task has changed its user's groups, for example. A new one does not.
	for range 3 {
		worker, err := s.worker(ctx, wanted)
		if err != nil {
			return nil, err
		}
		if result, err := worker.Call(ctx, &inner); !errors.Is(err, wire.ErrNotRun) {
			return result, err
		}
	}
	return nil, errors.New("no worker in the shadow would take the request")
}

func (s *shadow) worker(ctx context.Context, wanted order) (*wire.Client, error) {
	s.starting.Lock()
	defer s.starting.Unlock()
	if known := s.workers[wanted]; known != nil && known.Usable() {
		return known, nil
	}
	requests, theirRequests, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	questions, theirQuestions, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	var id int
	err = errors.Join(send(s.orders, wanted, int(theirRequests.Fd()), int(theirQuestions.Fd())), theirRequests.Close(), theirQuestions.Close())
	if _, lost := receive(s.orders, &id); err != nil || lost != nil {
		return nil, errors.New("the shadow has ended")
	}
	s.mu.Lock()
	s.workerIDs[id] = true
	s.mu.Unlock()
	go func() {
		defer questions.Close()
		_, _ = wire.Server{Handler: s.answerQuestion}.Serve(context.WithoutCancel(ctx), questions, questions) // it ends with the worker
	}()
	replies := bufio.NewReader(requests)
	if line, _ := replies.ReadString('\n'); !strings.HasPrefix(line, wire.Greeting) {
		requests.Close()
		return nil, fmt.Errorf("cannot work as %s in the shadow: %s", wanted.User, strings.TrimSpace(line))
	}
	s.workers[wanted] = wire.NewClient(replies, requests)
	return s.workers[wanted], nil
}

// answerQuestion says what a program that a worker was about to run would do.
func (s *shadow) answerQuestion(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	result, hasAnswer := s.pending.standIn(ctx, value.Strings(request.Args.Get("argv")), s.tasks(), request.Args.Get("is_root") == true)
	if !hasAnswer {
		return &value.Dict{}, nil
	}
	return value.DictOf("code", result.Code, "stdout", result.Stdout, "stderr", result.Stderr), nil
}
