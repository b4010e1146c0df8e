package output

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// diff shows what a task changed, under --diff.
func (s screen) diff(r *event.Result) {
	if !r.ShowDiff || !r.Changed {
		return
	}
	text := formatDiffs(r.Data.Get("diff"), s.config.Int("DIFF_CONTEXT"))
	var spans []ui.Span
	for line := range strings.Lines(text) {
		body, ended := strings.CutSuffix(line, "\n")
		if spans = append(spans, ui.Span{Color: ui.DiffColor(line), Text: body}); ended {
			spans = append(spans, ui.Span{Text: "\n"})
		}
	}
	if len(spans) > 0 {
		s.PrintSpans(spans...)
	}
}

func formatDiffs(diff value.Value, context int) (text string) {
	changes, isList := value.AsSlice(diff)
	if !isList {
		changes = []value.Value{diff}
	}
	for _, change := range changes {
		fields, _ := change.(*value.Dict)
		text += formatDiff(fields, context)
	}
	return text
}

func formatDiff(change *value.Dict, context int) string {
	var out strings.Builder
	for _, side := range [][2]string{{"dst", "destination"}, {"src", "source"}} {
		if change.Has(side[0] + "_binary") {
			fmt.Fprintf(&out, "diff skipped: %s file appears to be binary\n", side[1])
		}
		if limit, ok := change.Find(side[0] + "_larger"); ok {
			fmt.Fprintf(&out, "diff skipped: %s file size is greater than %s\n", side[1], value.Str(limit))
		}
	}
	if change.Has("before") && change.Has("after") {
		beforeLabel, before := diffSide(change, "before")
		afterLabel, after := diffSide(change, "after")
		// The edits come from the same two texts, so they always apply.
		if unified, _ := udiff.ToUnified(beforeLabel, afterLabel, before, udiff.Lines(before, after), context); unified != "" {
			out.WriteString(unified + "\n")
		}
	}
	return out.String() + change.GetString("prepared")
}

func diffSide(change *value.Dict, side string) (label, text string) {
	label = side
	if header, ok := change.Find(side + "_header"); ok {
		label += ": " + value.Str(header)
	}
	switch content := change.Get(side).(type) {
	case nil:
	case *value.Dict:
		text = pyjson.Show(content, 4) + "\n"
	case value.Bytes:
		text = string(content)
	default:
		text = value.Str(content)
	}
	return label, text
}
