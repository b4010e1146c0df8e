package action

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/charset"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// syntaxOptions are the options of template that change how Jinja reads the file.
func syntaxOptions() []module.Option {
	return []module.Option{
		{Name: "trim_blocks", Type: module.Bool, Default: true, Doc: "Drop the first newline after a block tag."},
		{Name: "lstrip_blocks", Type: module.Bool, Default: false, Doc: "Drop the spaces between the start of a line and a block tag."},
		{Name: "newline_sequence", Default: "\n", Doc: "The line end to write: `\\n`, `\\r` or `\\r\\n`."},
		{Name: "block_start_string", Doc: "What opens a block tag instead of `{%`."},
		{Name: "block_end_string", Doc: "What closes a block tag instead of `%}`."},
		{Name: "variable_start_string", Doc: "What opens an expression instead of `{{`."},
		{Name: "variable_end_string", Doc: "What closes an expression instead of `}}`."},
		{Name: "comment_start_string", Doc: "What opens a comment instead of `{#`."},
		{Name: "comment_end_string", Doc: "What closes a comment instead of `#}`."},
	}
}

func templateSpec() module.Spec {
	return module.Spec{
		Name: "template", Summary: "Render a Jinja template into a file on the host.", CheckMode: true,
		Traits: trait.FileEdit | trait.PlainFileWork,
		Options: modules.PlacementOptions(append(syntaxOptions(),
			module.Option{Name: "src", Type: module.Path, Doc: "The template on the controller."},
			module.Option{Name: "output_encoding", Doc: "The encoding to write instead of UTF-8."},
			module.Option{Name: "remote_src", Type: module.Bool, Doc: "Must be false: a template is always on the controller."},
			modules.DecryptOption(),
		)...),
	}
}

func runTemplate(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
	syntax := &value.Dict{}
	for _, option := range syntaxOptions() {
		if given, _ := args.Delete(option.Name); given != nil {
			syntax.Set(option.Name, given)
		}
	}
	encoding, err := charset.Lookup(args.GetString("output_encoding"))
	args.Delete("output_encoding")
	switch {
	case err != nil:
		return nil, err
	case !isSet(args, "src") || !isSet(args, "dest"):
		return nil, errors.New("src and dest are required")
	case isSet(args, "remote_src"):
		return nil, errors.New("template does not support remote_src: a template is always on the controller")
	}
	if err := settleNewline(syntax); err != nil {
		return nil, err
	}
	path, err := task.FindFile("templates", args.GetString("src"))
	if err != nil {
		return nil, err
	}
	text, err := task.RenderFile(path, syntax, value.DictOf("template_path", args.Get("src"), "template_destpath", args.Get("dest")))
	if err == nil {
		text, err = encoding.Encode(text)
	}
	if err != nil {
		return nil, err
	}
	var load shipment
	load.add(wire.TextFile(text), filepath.Base(path), path)
	args.Set("src", path)
	return load.send(ctx, task, args)
}

// settleNewline checks newline_sequence, and turns its escapes into the characters.
func settleNewline(syntax *value.Dict) error {
	newline := strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(syntax.GetString("newline_sequence"))
	if newline != "\n" && newline != "\r" && newline != "\r\n" {
		return errors.New("newline_sequence needs to be one of: \n, \r or \r\n")
	}
	syntax.Set("newline_sequence", newline)
	return nil
}
