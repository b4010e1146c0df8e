package external

import (
	"slices"
	"testing"
)

func TestWhatTheLibraryLacks(t *testing.T) {
	const basic = "from ansible.module_utils.basic import AnsibleModule\n"
	for text, want := range map[string]string{
		basic + "import os, json": "",
		basic + "'''\nfrom ansible.module_utils.urls import x\n'''\n# import ansible.template": "",
		"from ansible.module_utils.basic import (\r\n  env_fallback as e,  # why\r\n)":         "",
		"from ansible.module_utils import basic, six\nbasic.AnsibleModule, six.PY3":            "",
		"from ansible.module_utils.six.moves.urllib.parse import quote":                        "",
		"from ansible.module_utils.basic import *\nos.getcwd()":                                "",
		basic + "def safe_eval(): pass\nself.safe_eval()":                                      "",

		"\uFEFFfrom ansible.module_utils.urls import open_url":                  "ansible.module_utils.urls.open_url",
		"try: import ansible.module_utils.distro\nexcept ImportError: pass":     "ansible.module_utils.distro",
		"from ansible.module_utils.basic import AnsibleModule, \\\n  PASS_VARS": "ansible.module_utils.basic.PASS_VARS",
		"from ansible.module_utils import six\nsix.viewkeys({})":                "ansible.module_utils.six.viewkeys",
		"from ..module_utils.facts import timeout":                              "ansible.module_utils.facts.timeout",
		"from ansible.module_utils.basic import *\nget_distribution()":          "ansible.module_utils.basic.get_distribution",
		basic + "module.find_mount_point('/')":                                  "find_mount_point",
	} {
		c, got := &closure{known: map[string]*source{}}, ""
		if c.scan(&source{name: "ansible.legacy.sample", text: []byte(text)}); c.gap != nil {
			got = c.gap.name
		}
		if got != want {
			t.Errorf("%q lacks %q, want %q", text, got, want)
		}
	}
}

func TestOnlyAPlainTableIsReadWithoutPython(t *testing.T) {
	for body, want := range map[string][]string{
		"return {'a': f, \"b\": self.g,  # 'c': h\n}\n": {"a", "b"},
		"'''Doc.'''\n  return {'a': f}":                 {"a"},
		"return {'a': f, name: g}":                      nil,
		"return {'a': f, **more}":                       nil,
		"return {'a' 'b': f, 'c' + d: g}":               nil,
		"return {'a' 'b': f}":                           nil,
		"return {'a': f} | more":                        nil,
		"table = {'a': f}\n  return table":              nil,
	} {
		f := &pluginFile{source: source{text: []byte("class FilterModule:\n def filters(self):\n  " + body)}}
		if got := f.writtenNames(); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", body, got, want)
		}
	}
}
