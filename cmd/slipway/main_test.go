package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this test binary on PATH as slipway and as each of its shims.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "agent" {
		main()
	}
	programs := map[string]func(){"slipway": main, "ansible": main, "salt": main, "salt-ssh": main, "salt-run": main, "salt-call": main, "reclass": main}
	for _, tool := range []string{"playbook", "inventory", "vault", "config", "doc"} {
		programs["ansible-"+tool] = main
	}
	// The answers are 2.18's unless a test says otherwise, whichever Ansible the machine has.
	if filepath.Ext(os.Args[0]) == ".test" {
		os.Setenv("SLIPWAY_COMPAT", "2.18")
	}
	testscript.Main(ownRecords{testMain{m}}, programs)
}

// ownRecords keeps the tests' runs out of the user's records.
type ownRecords struct{ testscript.TestingM }

func (m ownRecords) Run() int {
	dir, err := os.MkdirTemp("", "records")
	if err = cmp.Or(err, os.Setenv("XDG_STATE_HOME", dir), os.Setenv("XDG_CONFIG_HOME", dir), os.Unsetenv("SLIPWAY_NO_RECORD")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	return m.TestingM.Run()
}

// TestScripts runs the transcripts, which show what Slipway does beyond matching Ansible.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Condition: func(name string) (bool, error) {
			if name == "ansible-runner" {
				return exec.Command("/usr/bin/python3", "-c", "import ansible_runner").Run() == nil, nil
			}
			if name != "ansible-core" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return hasCore(), nil
		},
		Setup: func(env *testscript.Env) error {
			env.Setenv("RUNNER_PATH", os.Getenv("PYTHONPATH"))
			env.Setenv("CORE_PYTHON", corePython())
			env.Setenv("SLIPWAY_COMPAT", "2.18")
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("ANSIBLE_LOCALHOST_WARNING", "false")
			env.Setenv("ANSIBLE_INVENTORY_UNPARSED_WARNING", "false")
			return os.Chmod(env.WorkDir, 0o700) // ansible.cfg is not read from a folder that others can write
		},
	})
}

// corePython is where the transcripts look for an installed ansible-core.
func corePython() string { return cmp.Or(os.Getenv("SLIPWAY_PYTHON"), "/usr/bin/python3") }

func hasCore() bool {
	return exec.Command(corePython(), "-c", "import ansible.module_utils.basic").Run() == nil
}
