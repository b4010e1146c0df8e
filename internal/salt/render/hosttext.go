package render

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// An sls may put a host's text into a template that it writes inline, such as the "contents" of a
// file. Which characters came from where is lost by then. So once a host has said something that
// looks like a tag, the run refuses inline templates.

// operatorModules are those whose functions hand back the operator's own data, or grains.
const operatorModules = "pillar grains config defaults slsutil match"

func hasTags(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

// HoldsTags reports whether any text in v has Jinja's tags.
func HoldsTags(v value.Value) bool {
	if d, isDict := v.(*value.Dict); isDict {
		for key, item := range d.All() {
			if HoldsTags(key) || HoldsTags(item) {
				return true
			}
		}
		return false
	} else if items, isList := value.AsSlice(v); isList {
		return slices.ContainsFunc(items, HoldsTags)
	}
	text, _ := value.AsString(v)
	return hasTags(text)
}

// noteHostText and refuseHostText are called while the run is held.
func noteHostText(ctx context.Context, origin string, v value.Value) {
	if HoldsTags(v) {
		ctx.Value(runKey{}).(*run).suspect = origin
	}
}

func refuseHostText(ctx context.Context, minion salt.Minion, source string) error {
	if !hasTags(source) {
		return nil
	}
	grains, err := minion.Grains(ctx)
	if err != nil {
		return err
	}
	noteHostText(ctx, "a grain", grains)
	if origin := ctx.Value(runKey{}).(*run).suspect; origin != "" {
		return diag.Errorf(diag.Pos{}, "an inline template is not rendered, since %s holds Jinja's tags and may be a part of it", origin).
			WithHint("move the template to a file, and hand it the host's text in 'context'")
	}
	return nil
}
