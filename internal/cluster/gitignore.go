package cluster

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/atomicfile"
)

// keepOutOfGit lists a file of secrets in the .gitignore beside the cluster's file, if it is in or below that folder.
func (s *Session) keepOutOfGit(path string) error {
	dir, dirErr := filepath.Abs(s.Spec.Dir)
	path, pathErr := filepath.Abs(path)
	if err := errors.Join(dirErr, pathErr); err != nil {
		return err
	}
	inside, isInside := strings.CutPrefix(path, dir+string(filepath.Separator))
	if !isInside {
		return nil
	}
	pattern := "/" + regexp.MustCompile(`[][*?\\ ]`).ReplaceAllString(inside, `\$0`)
	if extension := filepath.Ext(path); extension == ".kubeconfig" || extension == ".backup" {
		pattern = "*" + extension
	}
	list := filepath.Join(dir, ".gitignore")
	data, err := os.ReadFile(list)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := string(data)
	if slices.Contains(strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), pattern) {
		return nil
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return atomicfile.Write(list, []byte(text+pattern+"\n"), 0o644)
}
