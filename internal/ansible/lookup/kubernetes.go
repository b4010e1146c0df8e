package lookup

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/value"
)

// anyOption marks a plugin that checks its options itself.
const anyOption = "*"

func inCluster(c *call) ([]value.Value, error) {
	return modules.LookUpInCluster(c.Context(), c.options)
}

func kustomize(c *call) ([]value.Value, error) {
	program, err := c.kustomizeProgram()
	if err != nil {
		return nil, err
	}
	args := []string{"build", c.text("dir", ".")}
	if strings.HasSuffix(program, "kubectl") {
		args[0] = "kustomize"
	} else if !strings.HasSuffix(program, "kustomize") {
		return nil, fmt.Errorf("unexpected tool provided as parameter %s, expected one of kustomize, kubectl.", program)
	}
	if c.flag("enable_helm", false) {
		args = append(args, "--enable-helm")
	}
	var stderr bytes.Buffer
	process := exec.CommandContext(c.Context(), program, args...)
	process.Stderr, process.Env = &stderr, os.Environ()
	if text, isText := value.AsString(c.options.Get("environment")); isText {
		process.Env = append(process.Env, strings.Fields(text)...)
	}
	for name, v := range c.options.GetDict("environment").All() {
		process.Env = append(process.Env, value.Str(name)+"="+value.Str(v))
	}
	output, err := process.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("kustomize command failed. exit code: %d, error: %s", exit.ExitCode(), stderr.String())
	}
	return []value.Value{string(output)}, err
}

func (c *call) kustomizeProgram() (string, error) {
	if given := c.text("binary_path", ""); given != "" {
		return given, nil
	}
	dirs, isList := value.AsSlice(c.options.Get("opt_dirs"))
	if !isList && c.options.Get("opt_dirs") != nil {
		dirs = []value.Value{c.options.Get("opt_dirs")}
	}
	for _, name := range []string{"kustomize", "kubectl"} {
		for _, dir := range append(dirs, "") {
			if path, err := exec.LookPath(filepath.Join(value.Str(dir), name)); err == nil {
				return path, nil
			}
		}
	}
	return "", errors.New("Failed to find required executable 'kubectl' and 'kustomize' in paths")
}
