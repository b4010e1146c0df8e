package shadow

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/slipway-project/slipway/internal/agent"
	"github.com/slipway-project/slipway/internal/host/account"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

const (
	// opPackages gives the version of each package in the shadow.
	opPackages = "shadow.packages"
	// questionsFile is the number of a worker's connection for asking the agent about programs.
	questionsFile = 3
	// sharedProgram is a copy of this program that other users than root may run.
	sharedProgram = "/dev/.slipway-agent"
)

func runWorker(encoded string, newHandler func() wire.Handler) int {
	var wanted order
	err := json.Unmarshal([]byte(encoded), &wanted)
	if err == nil && os.Geteuid() == 0 {
		err = logIn(wanted)
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	questions := os.NewFile(questionsFile, "questions")
	answers := bufio.NewReader(questions)
	if _, err := answers.ReadString('\n'); err != nil { // the greeting
		return 1
	}
	w := worker{agent: wire.NewClient(answers, questions), handler: newHandler()}
	return agent.Serve(w.handle)
}

// logIn becomes the user as the shadow knows them, since an earlier task may have made the account.
func logIn(wanted order) error {
	user, exists := new(account.Directory).UserByName(wanted.User)
	if uid, err := strconv.Atoi(strings.TrimPrefix(wanted.User, "#")); err == nil && !exists {
		user, exists = new(account.Directory).UserByID(uid)
	}
	if !exists && wanted.User != "root" {
		return errors.New("there is no such user")
	}
	// systemctl then edits unit files by itself, and passes over what needs the running systemd.
	variables := map[string]string{
		"SYSTEMD_OFFLINE": "1", "HOME": user.Home, "USER": user.Name, "LOGNAME": user.Name, "SHELL": user.Shell, "PATH": wanted.Path,
	}
	for name, text := range variables {
		if text != "" {
			os.Setenv(name, text)
		}
	}
	_ = os.Chdir(wanted.Dir) // a request in a folder that is gone gets another
	if user.UID == 0 {
		return nil
	}
	groups := []int{user.GID}
	for _, entry := range account.Entries("group") {
		if gid, err := strconv.Atoi(entry[2]); err == nil && slices.Contains(account.Members(entry), user.Name) {
			groups = append(groups, gid)
		}
	}
	if err := shareProgram(); err != nil {
		return err
	}
	if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(user.GID), syscall.Setuid(user.UID)); err != nil {
		return err
	}
	return syscall.Exec(sharedProgram, os.Args, os.Environ())
}

func shareProgram() error {
	if _, err := os.Stat(sharedProgram); err == nil {
		return nil
	}
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(sharedProgram, program, 0o700), os.Chmod(sharedProgram, 0o755))
}

// worker answers requests inside the shadow.
type worker struct {
	agent   *wire.Client
	handler wire.Handler
}

func (w worker) handle(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	var mu sync.Mutex
	var lacked, written []string
	before := func(c change.Change) error {
		mu.Lock()
		defer mu.Unlock()
		switch c.Kind {
		case change.KindAPI:
			// The worker itself has the network, so this is all that keeps it from changing a server.
			isDownload := c.Words[0] == http.MethodGet && request.Args.GetString("dest") != ""
			if !request.Check && !isDownload {
				lacked = append(lacked, "it sends a "+c.Words[0]+" request to a server")
				return errors.New("a plan sends no request that may change a server")
			}
		case change.KindWrite, change.KindTree, change.KindRemove, change.KindRename, change.KindAttributes:
			for _, path := range c.Words {
				written = append(written, realParent(path))
			}
		case change.KindProgram, change.KindCommand, change.KindKernel:
		}
		return nil
	}
	result, err := w.answer(process.WithStandIn(change.Through(ctx, change.Door{Before: before}), w.standIn), request)
	if result != nil {
		result.Set(wire.Notes, value.DictOf(NoteLacked, lacked, NoteChanged, written))
	}
	return result, err
}

// realParent returns a path as the layers spell it.
func realParent(path string) string {
	path, _ = filepath.Abs(path) // without a working folder, nothing relative could be changed
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

func (w worker) answer(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	switch request.Op {
	case OpShell:
		ran, err := process.Environment{}.Run(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", request.Args.GetString("command"))
		return value.DictOf("code", ran.Code, "stdout", ran.Stdout, "stderr", ran.Stderr), err
	case opPackages:
		versions, err := packages.Versions(ctx, packages.Detect(packages.Host{}))
		encoded, _ := json.Marshal(versions) // they are only strings
		return value.DictOf("versions", string(encoded)), err
	}
	return w.handler(ctx, request)
}

// standIn asks the agent about the programs that work on the running system, which the shadow lacks.
func (w worker) standIn(ctx context.Context, argv []string) (process.Result, bool) {
	if !hasStandIn(filepath.Base(argv[0])) {
		return process.Result{}, false
	}
	reply, err := w.agent.Call(ctx, &wire.Request{Args: value.DictOf("argv", argv, "is_root", os.Geteuid() == 0)})
	code, hasAnswer := value.AsInt(reply.Get("code"))
	return process.Result{Code: int(code), Stdout: reply.GetString("stdout"), Stderr: reply.GetString("stderr")}, hasAnswer && err == nil
}
