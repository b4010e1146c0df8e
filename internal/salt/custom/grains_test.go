package custom

import (
	"slices"
	"strings"
	"testing"
)

func TestGrainNames(t *testing.T) {
	const opaque = "?"
	for body, want := range map[string]string{
		"return {'role': 'db', \"rack\": {'os': f(1, 2)}}":             "rack role",
		"return {\n        'a': 1,  # }\n        'b': [1, 2],\n    }":  "a b",
		"out = {}\n    if x:\n        out['a'] = 1\n    return out":    "a",
		"out = {'a': {}}\r\n    out['a'][k] = 1\r\n    return out\r\n": "a",
		"if x: return {'a': 1}\n    return":                            "a",
		"return {}\ndef _helper():\n    return load()":                 "",
		"return load()":                                    opaque,
		"return {key: 1}":                                  opaque,
		"return {'a' + suffix: 1}":                         opaque,
		"return {'a': 1, **more}":                          opaque,
		"return {'a': 1} if x else load()":                 opaque,
		"return TABLE":                                     opaque,
		"out = {}\n    out[key] = 1\n    return out":       opaque,
		"out = {}\n    out.update(load())\n    return out": opaque,
		"out = {}\n    fill(out)\n    return out":          opaque,
		"out = {}\n    for key in keys: out['disk_' + key] = 1\n    return out":   "disk_*",
		"out = {}\n    out['disk_%s' % key] = 1\n    if out:\n        return out": "disk_*",
		"out = {}\n    out['%s_size' % key] = 1\n    return out":                  opaque,
	} {
		names, areAll := grainNames("def main():\n    " + body + "\n")
		slices.Sort(names)
		got := strings.Join(slices.Compact(names), " ")
		if !areAll {
			got = opaque
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
}
