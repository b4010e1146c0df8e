package changes

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// RefusePrograms guards a folder that nobody has called an inventory, such as the top of a
// repository. To read it as one would run each program in it.
func RefusePrograms(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		if hidden := strings.HasPrefix(entry.Name(), "."); hidden && entry.IsDir() {
			return fs.SkipDir
		} else if hidden || entry.IsDir() {
			return nil
		}
		info, err := entry.Info() // a link's mode has these bits too
		if err != nil || info.Mode()&0o111 == 0 {
			return err
		}
		name, _ := filepath.Rel(root, path) // it is below root
		return diag.Errorf(diag.Pos{}, "reading this whole folder as an inventory might run %s", name).
			WithHint("name the inventory with -i; '-i .' says that it is the whole folder")
	})
}
