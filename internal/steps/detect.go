package steps

import (
	"os"
	"regexp"
	"slices"

	"github.com/slipway-project/slipway/internal/yaml"
)

// firstSign is a key at the top of a step or of a play, or else a line that only Jinja can read.
var firstSign = regexp.MustCompile(`(?m)^(?:(?:- +|  )(?:(hosts|[\w.]*import_playbook)|node_name|cmd|do|upload|download):|\{[%{#])`)

// IsPlan tells a plan from a playbook. Whichever it is, its own loader reports its mistakes.
func IsPlan(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, _ := readText(path) // whoever reads it next says why not
	// A plan is a template, and so need not be YAML yet.
	if sign := firstSign.FindStringSubmatch(text); sign != nil {
		return sign[1] == ""
	}
	root, err := yaml.Parse([]byte(text), path, yaml.Dialect{}) // it is indented, or in flow style
	return err == nil && root.IsList() && slices.ContainsFunc(root.Items, func(item *yaml.Node) bool {
		return item.IsDict() && slices.ContainsFunc([]string{"cmd", "do", "upload", "download"}, func(key string) bool { return item.Get(key) != nil })
	})
}
