// Manual writes the man pages and the completion scripts below the folder that it is given.
// SOURCE_DATE_EPOCH sets the pages' date.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/slipway-project/slipway/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: manual SHARE-FOLDER")
		os.Exit(2)
	}
	if err := write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func write(share string) error {
	var problems []error
	folder := func(name string) string {
		path := filepath.Join(share, name)
		problems = append(problems, os.MkdirAll(path, 0o755))
		return path
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	failure := errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Slipway", Manual: "Slipway's manual"}, folder("man/man1")),
		root.GenBashCompletionFileV2(filepath.Join(folder("bash-completion/completions"), "slipway"), true),
		root.GenZshCompletionFile(filepath.Join(folder("zsh/vendor-completions"), "_slipway")),
		root.GenFishCompletionFile(filepath.Join(folder("fish/vendor_completions.d"), "slipway.fish"), true),
	)
	return errors.Join(append(problems, failure)...)
}
