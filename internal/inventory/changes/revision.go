package changes

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// CheckOut writes a revision of the working folder's repository, submodules too, into the empty
// folder scratch. It returns the working folder's place there, and changes nothing in the repository.
func CheckOut(ctx context.Context, revision, scratch string) (string, error) {
	tree, err := git(ctx, ".", nil, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return "", diag.Errorf(diag.Pos{}, "'%s' is neither a folder nor a git revision here", revision).
			WithHint("run it inside the repository, with revisions such as HEAD~1 and HEAD, or with . for the files as they are")
	}
	top, err := git(ctx, ".", nil, "rev-parse", "--show-toplevel")
	if err != nil {
		return "", err
	}
	prefix, err := git(ctx, ".", nil, "rev-parse", "--show-prefix")
	if err != nil {
		return "", err
	}
	root := filepath.Join(scratch, "tree")
	return filepath.Join(root, prefix), export(ctx, top, tree, root, []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")})
}

func export(ctx context.Context, repository, tree, into string, env []string) error {
	if _, err := git(ctx, repository, env, "read-tree", tree); err != nil {
		return err
	}
	if _, err := git(ctx, repository, env, "checkout-index", "--all", "--prefix="+into+"/"); err != nil {
		return err
	}
	listing, err := git(ctx, repository, env, "ls-tree", "-r", "-z", tree)
	for line := range strings.SplitSeq(listing, "\x00") {
		about, path, _ := strings.Cut(line, "\t")
		commit, isSubmodule := strings.CutPrefix(about, "160000 commit ")
		if !isSubmodule {
			continue
		}
		// In a hook, the environment names the outer repository.
		inner := filepath.Join(repository, path)
		own := append(slices.Clip(env), "GIT_DIR="+filepath.Join(inner, ".git"), "GIT_WORK_TREE="+inner)
		if err := export(ctx, inner, commit, filepath.Join(into, path), own); err != nil {
			return diag.Errorf(diag.Pos{}, "the submodule %s cannot be read at %.12s: %w", path, commit, err).
				WithHint("run 'git submodule update --init', and 'git fetch' in it")
		}
	}
	return err
}

func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	var complaint strings.Builder
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &complaint
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(complaint.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// Inside returns where one version has a source that is given by its path within both.
func Inside(root, source string) (string, error) {
	path := filepath.Join(root, source)
	if _, err := os.Stat(path); err != nil || filepath.IsAbs(source) {
		return "", diag.Errorf(diag.Pos{}, "there is no '%s'", source).WithHint("give -i a relative path that both versions have")
	}
	return path, nil
}
