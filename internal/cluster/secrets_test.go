package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/slipway-project/slipway/internal/cluster/spec"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestGitStagesNoSecret(t *testing.T) {
	dir := t.TempDir()
	s := &Session{Spec: &spec.Spec{Dir: dir}}
	write(t, filepath.Join(dir, ".gitignore"), "*.log")
	write(t, filepath.Join(dir, "cluster.yml"), "name: prod")
	write(t, filepath.Join(dir, "run.log"), "ignored before")
	for _, name := range []string{"prod.kubeconfig", "prod-1.backup", "prod-2.backup", "saved [1]", "#login"} {
		write(t, filepath.Join(dir, name), "secret")
		if err := s.keepOutOfGit(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	git := exec.Command("sh", "-c", "git init -q . 2>/dev/null && git add . && git ls-files && wc -l <.gitignore | tr -d ' '")
	git.Dir = dir
	if staged, err := git.Output(); err != nil || string(staged) != ".gitignore\ncluster.yml\n5\n" {
		t.Errorf("got %q, %v", staged, err)
	}
}

func TestOnlyTheSameClustersLoginIsReplaced(t *testing.T) {
	const (
		ours   = "{name: prod, cluster: {certificate-authority-data: b3Vycw==}}"
		theirs = "{name: prod, cluster: {certificate-authority-data: dGhlaXJz}}"
	)
	for text, want := range map[string]bool{
		"": false, "clusters: [" + ours + "]": false,
		"clusters: [" + theirs + "]": true, "clusters: [" + ours + ", " + theirs + "]": true, "notes: [": true,
	} {
		path := filepath.Join(t.TempDir(), "config")
		write(t, path, text)
		if got, err := holdsAnother(path, "clusters: ["+ours+"]"); err != nil || got != want {
			t.Errorf("for %q: %v, %v", text, got, err)
		}
	}
}
