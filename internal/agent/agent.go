// Package agent is the process that runs on a host: it serves one controller on its standard streams.
package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/wire"
)

// Serve speaks the protocol on stdin and stdout until the controller has gone and its requests have ended.
// It returns the exit code. Each of lasting is laid around the handler, and answers even when the agent is out of date.
func Serve(handler wire.Handler, lasting ...func(wire.Handler) wire.Handler) int {
	handler = asFreshLogin(handler)
	for _, around := range append(lasting, withTails, withLockers, withLoans) {
		handler = around(handler)
	}
	if err := serve(handler); err != nil {
		fmt.Fprintln(os.Stderr, "slipway agent:", err)
		return 1
	}
	return 0
}

func serve(handler wire.Handler) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	// A closed pipe must not kill an operation halfway. Nor must a Ctrl-C that reaches a local agent: the
	// controller says what is to be cancelled. Ignoring these signals would pass on to children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGINT)
	connected, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	if !signal.Ignored(syscall.SIGHUP) {
		connected, stop = signal.NotifyContext(connected, syscall.SIGHUP)
		defer stop()
	}
	leaveTerminal()
	withholdInheritedFiles()
	fromController, toController, err := takeStreams()
	if err != nil {
		return err
	}
	widenPipe(fromController)
	own := newLocker()
	go own.watch(connected, hangUp)
	server := wire.Server{Handler: handler, Locker: own.path, HangUp: connected.Done()}
	outcomes, err := server.Serve(ctx, fromController, toController)
	return errors.Join(err, own.close(outcomes))
}

// takeStreams moves stdin and stdout out of the way, so that nothing else can disturb the protocol.
func takeStreams() (in, out *os.File, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	defer null.Close()
	makePollable(syscall.Stdin)
	var taken [2]*os.File
	for fd := range taken {
		private, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
		if err == nil {
			err = unix.Dup2(int(null.Fd()), fd)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("cannot take over the standard streams: %w", err)
		}
		taken[fd] = os.NewFile(uintptr(private), "controller")
	}
	return taken[0], taken[1], nil
}

// makePollable lets the agent sleep between requests. For a read that blocks, Go's runtime stays awake another 10 ms,
// which costs more than most tasks do. A terminal is left alone, since sudo or a shell may share it.
func makePollable(fd int) {
	var info unix.Stat_t
	if unix.Fstat(fd, &info) != nil {
		return
	}
	if kind := info.Mode & unix.S_IFMT; kind == unix.S_IFIFO || kind == unix.S_IFSOCK {
		_ = unix.SetNonblock(fd, true) // it works either way
	}
}

// withholdInheritedFiles keeps what the controller's caller had open, such as a lock, from commands
// and from the daemons that they start.
func withholdInheritedFiles() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// leaveTerminal keeps commands from reaching the protocol through /dev/tty, where a terminal carries it.
func leaveTerminal() {
	// A session's leader would hang up on itself.
	if session, err := unix.Getsid(0); err == nil && session != os.Getpid() {
		_ = unix.IoctlSetInt(0, unix.TIOCNOTTY, 0) // fails when stdin is no terminal
	}
}
