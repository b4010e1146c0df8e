package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func prepareManaged(ctx context.Context, j *job) error {
	j.offerAccumulators()
	given := slices.DeleteFunc([]string{"contents", "contents_pillar", "contents_grains"}, func(arg string) bool { return j.args.Get(arg) == nil })
	const three = "'contents', 'contents_pillar', or 'contents_grains'"
	switch {
	case len(given) == 0:
		return attachSource(ctx, j)
	case value.Truthy(j.args.Get("source")):
		return errors.New("'source' cannot be used in combination with " + three)
	case strings.EqualFold(j.args.GetString("mode"), "keep"):
		return errors.New("Mode preservation cannot be used in combination with " + three)
	case len(given) > 1:
		return errors.New("Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted")
	}
	text, err := j.contents(ctx, given[0])
	if err == nil && j.templated() {
		text, err = j.render(ctx, render.Template{Source: text})
	}
	j.args.Delete(given[0])
	j.uploads = []wire.File{wire.TextFile(text)}
	return err
}

// lookUp returns the pillar or grain that an argument such as contents_pillar names. A list's are joined.
func (j *job) lookUp(ctx context.Context, arg string) (value.Value, error) {
	function, noun := "pillar.get", "Pillar"
	if strings.HasSuffix(arg, "grains") {
		function, noun = "grains.get", "Grain"
	}
	const absent = "\x00absent"
	var found []string
	for _, key := range minion.AsList(j.args.Get(arg)) {
		keywords := value.DictOf("delimiter", cmp.Or(j.args.GetString("contents_delimiter"), ":"))
		returned, err := j.Minion.Call(ctx, salt.Call{Function: function, Args: []value.Value{key, absent}, Keywords: keywords})
		if text, _ := returned.Value.(string); err == nil && text == absent {
			err = fmt.Errorf("%s %s does not exist", noun, value.Str(key))
		}
		if _, isList := value.AsSlice(j.args.Get(arg)); err != nil || !isList {
			return returned.Value, err
		}
		found = append(found, value.Str(returned.Value))
	}
	return strings.Join(found, "\n"), nil
}

func (j *job) contents(ctx context.Context, arg string) (_ string, err error) {
	given, label := j.args.Get(arg), "'contents'"
	if arg != "contents" {
		label = arg + " " + value.Str(given)
		if given, err = j.lookUp(ctx, arg); err != nil {
			return "", err
		}
	}
	if allowed, ok := j.args.Find("allow_empty"); ok && !value.Truthy(allowed) && !value.Truthy(given) {
		return "", fmt.Errorf("%s value would result in empty contents. Set allow_empty to True to allow the managed file to be empty.", label)
	}
	if binary, ok := given.(value.Bytes); ok && !utf8.ValidString(string(binary)) {
		return string(binary), nil
	} else if ok {
		given = string(binary)
	}
	var text strings.Builder
	for _, part := range minion.AsList(given) {
		for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(value.Str(part))) {
			text.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	if newline, ok := j.args.Find("contents_newline"); ok && !value.Truthy(newline) {
		return strings.TrimRight(text.String(), "\n"), nil
	}
	return text.String(), nil
}
