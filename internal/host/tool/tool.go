// Package tool runs the system's administration programs.
package tool

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/process"
)

// Error is a program's refusal.
type Error struct {
	Argv []string
	process.Result
}

func (e *Error) Error() string {
	return cmp.Or(strings.TrimSpace(e.Stderr), strings.TrimSpace(e.Stdout), fmt.Sprintf("%s exited with code %d", e.Argv[0], e.Code))
}

// Find returns a program's path, or an error that says where it looked.
func Find(env process.Environment, name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	path, found := env.FindTool(name)
	if !found {
		return "", fmt.Errorf("Failed to find required executable %q in paths: %s", name, env.Get("PATH"))
	}
	return path, nil
}

// Exists reports whether a program is installed.
func Exists(env process.Environment, name string) bool {
	_, found := env.FindTool(name)
	return found
}

// Ask runs a program that changes nothing, and whose exit code is an answer and so never an error.
func Ask(ctx context.Context, env process.Environment, name string, args ...string) (process.Result, error) {
	path, err := Find(env, name)
	if err != nil {
		return process.Result{}, err
	}
	return env.Run(ctx, append([]string{path}, args...)...)
}

// Change runs a program that changes the host and must succeed. Its refusal is an *Error.
// In check mode the program need not be installed, and the result is empty.
func Change(ctx context.Context, env process.Environment, name string, args ...string) (process.Result, error) {
	return change.Produce(ctx, change.Program(append([]string{name}, args...)...), func() (process.Result, error) {
		return run(ctx, env, name, args)
	})
}

// Read runs a program that changes nothing and must succeed. Its refusal is an *Error.
func Read(ctx context.Context, env process.Environment, name string, args ...string) (process.Result, error) {
	return run(ctx, env, name, args)
}

func run(ctx context.Context, env process.Environment, name string, args []string) (process.Result, error) {
	path, err := Find(env, name)
	if err != nil {
		return process.Result{}, err
	}
	result, err := Ask(ctx, env, path, args...)
	if err == nil && result.Code != 0 {
		err = &Error{append([]string{path}, args...), result}
	}
	return result, err
}

// InEnglish returns env for a program whose output is parsed.
func InEnglish(env process.Environment) process.Environment {
	return env.With("LANG=C", "LC_ALL=C", "LC_MESSAGES=C", "LANGUAGE=C")
}
