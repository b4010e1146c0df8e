package modules

import (
	"os"
	"testing"
)

func TestPipUsesThePythonThatAnsibleWouldDiscover(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"python3", "python3.12", "python3.14"} {
		script := "#!/bin/sh\n[ $1 = -c ] && echo $0 || echo Successfully installed by " + name + "\n"
		if err := os.WriteFile(dir+"/"+name, []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	expectKeys(t, call(t, dir, "pip", "name", "demo"), "stdout", "Successfully installed by python3.12\n")
	expectKeys(t, call(t, dir, "pip", "name", "demo", "_newest_python", 14), "stdout", "Successfully installed by python3.14\n")
	expectKeys(t, call(t, dir, "pip", "name", "demo", "_python", "python3"), "stdout", "Successfully installed by python3\n")
}
