package modules

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// parseModuleOutput finds a module's result among the lines that it printed.
func parseModuleOutput(ran process.Result) *value.Dict {
	lines := strings.Split(ran.Stdout, "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "{") })
	last := len(lines) - 1
	for last >= 0 && !strings.HasSuffix(strings.TrimSpace(lines[last]), "}") {
		last--
	}
	if first < 0 {
		return crashed(ran, "No start of json char found")
	} else if last < first {
		return crashed(ran, "No end of json char found")
	}
	parsed, err := pyjson.Decode(strings.Join(lines[first:last+1], "\n"))
	if err != nil {
		return crashed(ran, err.Error())
	}
	result := parsed.(*value.Dict) // it starts with a brace
	var warnings []value.Value
	if given := result.Get("warnings"); value.Truthy(given) {
		if items, isList := value.AsSlice(given); isList {
			warnings = items
		} else {
			warnings = []value.Value{given}
		}
	}
	for i, warning := range warnings {
		warnings[i] = messageOf(warning)
	}
	if junk := strings.TrimSpace(strings.Join(lines[last+1:], "\n")); junk != "" {
		warnings = append(warnings, "Module invocation had junk after the JSON data: "+junk)
	}
	if v, given := result.Find("results"); given {
		if _, isList := value.AsSlice(v); !isList {
			result.Delete("results")
			result.Set("ansible_module_results", v)
			warnings = append(warnings, "Found internal 'results' key in module return, renamed to 'ansible_module_results'.")
		}
	}
	for _, name := range []string{"warnings", "add_host", "add_group", NeedsContents} {
		result.Delete(name)
	}
	if warnings != nil {
		result.Set("warnings", value.NewList(warnings...))
	}
	plainNotices(result)
	return result
}

// plainNotices undoes the structures in which ansible-core 2.19 and later send deprecations and exceptions.
func plainNotices(result *value.Dict) {
	if summary := result.GetDict("exception"); summary.Has("__ansible_type") {
		result.Delete("exception")
		if !result.Has("msg") {
			result.Set("msg", "Task failed: Module failed: "+value.Str(messageOf(summary)))
		}
	}
	notices, _ := value.AsSlice(result.Get("deprecations"))
	if len(notices) == 0 {
		result.Delete("deprecations")
	}
	for i, notice := range notices {
		if summary, _ := notice.(*value.Dict); summary.Has("__ansible_type") {
			plain, when := value.DictOf("msg", messageOf(summary)), "version"
			if summary.Get("date") != nil {
				when = "date"
			}
			plain.Set(when, summary.Get(when))
			plain.Set("collection_name", summary.GetDict("deprecator").Get("resolved_name"))
			notices[i] = plain
		}
	}
}

func messageOf(notice value.Value) value.Value {
	if summary, _ := notice.(*value.Dict); summary.Has("__ansible_type") {
		return summary.GetDict("event").Get("msg")
	}
	return notice
}

func crashed(ran process.Result, why string) *value.Dict {
	result := value.DictOf("failed", true, "module_stdout", ran.Stdout, "module_stderr", ran.Stderr)
	if at := strings.Index(ran.Stderr, "Traceback (most recent call last)"); at >= 0 {
		result.Set("exception", ran.Stderr[at:])
	}
	result.Update(value.DictOf("msg", "MODULE FAILURE: "+why+"\nSee stdout/stderr for the exact error", "rc", ran.Code))
	return result
}
