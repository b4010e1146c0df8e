package minion

import (
	"fmt"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// SaveUpload is the controller's way to put the request's file at a path, for cp.*.
const SaveUpload = "cp._save"

// writingFunctions change a file's contents.
func writingFunctions() map[string]function {
	return map[string]function{
		"file.write":  with("path * args?", func(c *call) (value.Value, error) { return c.writeLines("") }),
		"file.append": with("path * args?", appendLines),
		"file.replace": with("path pattern repl count? flags? bufsize? append_if_not_found? prepend_if_not_found? not_found_content? "+
			"backup? show_changes? ignore_if_missing? backslash_literal?", replaceInFile),
		SaveUpload: with("dest makedirs private", saveUpload),
	}
}

func (c *call) writeLines(start string) (value.Value, error) {
	path, lines := c.env.ExpandHome(c.text("path")), c.texts(pick(c.has("args"), "args", "*"))
	for _, line := range lines {
		start += line + "\n"
	}
	return fmt.Sprintf(`Wrote %d lines to "%s"`, len(lines), path), c.disk.WriteSettings(c.ctx, path, start)
}

func appendLines(c *call) (value.Value, error) {
	path := c.env.ExpandHome(c.text("path"))
	defer files.LockEdits(c.ctx, path)()
	text, err := files.Read(path, files.ReadLimit)
	if err != nil {
		return nil, err
	}
	return c.writeLines(terminated(text))
}

// replaceInFile gives the diff, or only whether there was a change.
func replaceInFile(c *call) (value.Value, error) {
	t := newTask(c.host, c.args)
	t.name = c.env.ExpandHome(c.text("path"))
	if c.flag("ignore_if_missing") && !files.Exists(t.name) {
		return false, nil
	}
	defer files.LockEdits(c.ctx, t.name)()
	if err := replaceText(t); err != nil {
		return nil, err
	}
	return pick[value.Value](c.unlessOff("show_changes"), t.changes.GetString("diff"), t.changes.Len() > 0), nil
}

// saveUpload gives the path, or False if its folder is missing.
func saveUpload(c *call) (value.Value, error) {
	dest := c.text("dest")
	if !filepath.IsAbs(dest) || len(c.uploads) != 1 {
		return nil, fmt.Errorf("the destination '%s' is not an absolute path", dest)
	}
	if !files.IsDir(filepath.Dir(dest)) && !c.flag("makedirs") {
		return false, nil
	}
	if _, _, err := c.disk.MakeDirs(c.ctx, filepath.Dir(dest), files.Attributes{}); err != nil {
		return nil, err
	}
	content := files.Replacement{Write: c.uploads[0].Copy}
	if c.flag("private") {
		content.Attributes.Mode = files.ExactMode(0o600)
	}
	_, err := c.disk.Replace(c.ctx, files.RealPath(dest), content)
	return dest, err
}
