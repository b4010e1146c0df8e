package modules

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/scratch"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

const defaultAsyncDir = "~/.ansible_async"

// asyncStartModule is what the async keyword turns a task into. No task names it.
func asyncStartModule() *module.Module {
	return define(module.Spec{
		Name: "async_start", CheckMode: true,
		Options: []module.Option{
			{Name: "module", Required: true}, {Name: "args", Type: module.Dict},
			{Name: "timeout", Type: module.Int, Required: true}, {Name: "dir", Type: module.Path, Default: defaultAsyncDir},
		},
	}, startJob)
}

// startJob hands the request to a new process, which outlives the agent. The request travels in a
// file with no name, so that its secrets are neither in a process list nor left on disk.
func startJob(t *task) (*value.Dict, error) {
	dir, err := filepath.Abs(t.at(t.Str("dir")))
	if err == nil {
		err = scratch.Prepare(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("could not create directory: %s - %w", t.Str("dir"), err)
	}
	self := os.Args[0] // a chroot may have no /proc
	if files.Exists("/proc/self/exe") {
		self = "/proc/self/exe" // works even if the agent's file has been removed
	} else if found, err := os.Executable(); err == nil {
		self = found
	}
	var random [8]byte
	_, _ = rand.Read(random[:]) // never fails
	id := fmt.Sprintf("j%d.%d", binary.LittleEndian.Uint64(random[:])%1e12, os.Getpid())
	results := filepath.Join(dir, id)
	input, _, err := scratch.Unnamed(t.env.TempDir(), func(w io.Writer) error { return t.writeJob(w, results) })
	if err != nil {
		return nil, err
	}
	defer input.Close()
	status := value.DictOf("started", 1, "finished", 0, "ansible_job_id", id)
	if err := writeResults(results, status); err != nil {
		return nil, err
	}
	job, err := process.Environment{}.Start(t.ctx, []string{self, "agent", "job"}, func(cmd *exec.Cmd) { cmd.Stdin = input })
	if err != nil {
		_ = t.disk.Remove(context.Background(), results)
		return nil, fmt.Errorf("cannot start the job: %w", err)
	}
	go job.Wait() //nolint:errcheck // only reaps it
	status.Update(value.DictOf("failed", 0, "results_file", results, "changed", true))
	return status, nil
}

// writeJob writes one line of JSON, and then the contents of the request's files.
func (t *task) writeJob(w io.Writer, results string) error {
	job, uploads := t.Args.Copy(), value.NewList()
	for _, file := range t.Files {
		uploads.Append(value.DictOf("size", file.Size, "sha1", file.SHA1))
	}
	job.Update(value.DictOf("results", results, "check", t.Check, "diff", t.Diff, "env", t.Env, "dir", t.Dir, "files", uploads))
	line, err := encodeResult(job)
	if err == nil {
		_, err = io.WriteString(w, line+"\n")
	}
	for i := 0; i < len(t.Files) && err == nil; i++ {
		err = t.upload(i)(w)
	}
	return err
}

func encodeResult(d *value.Dict) (string, error) {
	return pyjson.Encode(d, pyjson.Options{KeepUnicode: true, Default: func(v value.Value) (value.Value, error) {
		if raw, isBytes := v.(value.Bytes); isBytes {
			return string(raw), nil
		}
		return value.Str(v), nil
	}})
}

func readJob(input *os.File) (*value.Dict, *wire.Request, error) {
	line, err := bufio.NewReader(io.NewSectionReader(input, 0, math.MaxInt64)).ReadString('\n')
	if err != nil {
		return nil, nil, err
	}
	parsed, err := pyjson.Decode(line)
	job, _ := parsed.(*value.Dict)
	settings := &module.Call{Request: &wire.Request{Args: job}}
	request := &wire.Request{
		Op: job.GetString("module"), Args: job.GetDict("args"), Check: settings.Bool("check"), Diff: settings.Bool("diff"),
		Env: settings.Strings("env"), Dir: job.GetString("dir"),
	}
	uploads, _ := value.AsSlice(job.Get("files"))
	next := int64(len(line))
	for _, item := range uploads {
		about, _ := item.(*value.Dict)
		size, _ := about.Get("size").(int64)
		offset := next
		next += size
		request.Files = append(request.Files, wire.File{Size: size, SHA1: about.GetString("sha1"), Open: func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(input, offset, size)), nil
		}})
	}
	return job, request, err
}

// RunJob is the whole life of a process started with the arguments "agent job". It returns the
// exit code.
func RunJob(handler wire.Handler) int {
	job, request, err := readJob(os.Stdin)
	if err != nil {
		fmt.Fprintln(os.Stderr, "error: this runs a job that an agent started, and is not for use by hand")
		return 2
	}
	seconds, _ := job.Get("timeout").(int64)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	result, err := handler(ctx, request)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && (err != nil || value.Truthy(result.Get("failed"))) {
		result = value.DictOf("msg", "Timeout exceeded", "failed", true, "child_pid", os.Getpid())
	} else if err != nil {
		result = failedResult(nil, err)
	}
	if writeResults(job.GetString("results"), result) != nil {
		return 1
	}
	return 0
}

// writeResults keeps the job's own record, which is no change to the host, so it has a context without a door.
func writeResults(path string, result *value.Dict) error {
	text, err := encodeResult(result)
	if err != nil {
		return err
	}
	private := files.Attributes{Mode: files.ExactMode(0o600)}
	_, err = new(files.Editor).Replace(context.Background(), path, files.Replacement{Write: files.FromText(text), Attributes: private})
	return err
}

func asyncStatusModule() *module.Module {
	return define(module.Spec{
		Name: "async_status", Summary: "Report on a task that was started with `async`.", CheckMode: true,
		Traits: trait.Repeatable | trait.Gentle, RawOutput: true,
		Options: []module.Option{
			{Name: "jid", Required: true, Doc: "The task's `ansible_job_id`."},
			{Name: "mode", Default: "status", Choices: []string{"status", "cleanup"}, Doc: "`cleanup` removes the job's results file."},
			{Name: "_async_dir", Type: module.Path, Default: defaultAsyncDir, Doc: "The folder of results files."},
		},
	}, runAsyncStatus)
}

func runAsyncStatus(t *task) (*value.Dict, error) {
	id := t.Str("jid")
	path := t.at(files.Join(t.Str("_async_dir"), id))
	result := value.DictOf("started", 1, "finished", 1, "stdout", "", "stderr", "", "ansible_job_id", id, "results_file", path)
	text, err := files.Read(path, files.ReadLimit)
	if files.IsMissing(err) || strings.Contains(id, "/") {
		return result, errors.New("could not find job")
	} else if err != nil {
		return result, err
	}
	if t.Str("mode") == "cleanup" {
		result.Delete("results_file")
		result.Update(value.DictOf("started", 0, "finished", 0, "erased", path))
		// The job's own record is nothing for undo to bring back.
		return result, t.disk.Remove(change.Through(t.ctx, change.Door{Check: t.Check}), path)
	}
	parsed, _ := pyjson.Decode(text)
	report, isDict := parsed.(*value.Dict)
	if !isDict {
		return result, fmt.Errorf("Could not parse job output: %s", text)
	}
	result.Update(report)
	return result, nil
}
