package reclass

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// ConfigName is the file that holds a model's settings.
const ConfigName = "reclass-config.yml"

// Settings are the keys of reclass-config.yml.
type Settings struct {
	Storage, BaseDir, NodesDir, ClassesDir string
	ComposeNodeName                        bool
	Mappings                               []Mapping
	MappingsMatchPath                      bool
	DefaultEnvironment                     string
	AutomaticParameters                    bool
	// ScalarParameters names a key of the node's own file that class names may refer to.
	ScalarParameters string

	IgnoreMissingClasses, WarnOfMissingClasses bool
	IgnorableClasses                           []string
	IgnoreOverwrittenReferences                bool
	StrictConstants, GroupErrors               bool
	IgnoreFailedNodes, IgnoreFailedExports     bool

	NoneOverrides, ScalarOverDict, ScalarOverList, ListOverScalar, DictOverScalar bool

	Delimiter, OverridePrefix, ConstantPrefix, Escape string
	ReferenceMarks, QueryMarks                        []string

	Output, ApplicationsPostfix string
	PrettyPrint                 bool
}

// DefaultSettings are reclass's own.
func DefaultSettings() Settings {
	return Settings{
		Storage: "yaml_fs", BaseDir: "/etc/reclass", NodesDir: "nodes", ClassesDir: "classes",
		DefaultEnvironment: "base", AutomaticParameters: true,
		WarnOfMissingClasses: true, IgnorableClasses: []string{".*"},
		IgnoreOverwrittenReferences: true, StrictConstants: true, GroupErrors: true,
		Delimiter: ":", OverridePrefix: "~", ConstantPrefix: "=", Escape: `\`,
		ReferenceMarks: []string{"${", "}"}, QueryMarks: []string{"$[", "]"},
		Output: "yaml", ApplicationsPostfix: "_hosts", PrettyPrint: true,
	}
}

func (s *Settings) byKey() map[string]any {
	return map[string]any{
		"storage_type": &s.Storage, "inventory_base_uri": &s.BaseDir, "nodes_uri": &s.NodesDir, "classes_uri": &s.ClassesDir,
		"compose_node_name": &s.ComposeNodeName, "class_mappings": &s.Mappings, "class_mappings_match_path": &s.MappingsMatchPath,
		"default_environment": &s.DefaultEnvironment, "automatic_parameters": &s.AutomaticParameters, "scalar_parameters": &s.ScalarParameters,
		"ignore_class_notfound": &s.IgnoreMissingClasses, "ignore_class_notfound_warning": &s.WarnOfMissingClasses,
		"ignore_class_notfound_regexp": &s.IgnorableClasses, "ignore_overwritten_missing_references": &s.IgnoreOverwrittenReferences,
		"strict_constant_parameters": &s.StrictConstants, "group_errors": &s.GroupErrors,
		"inventory_ignore_failed_node": &s.IgnoreFailedNodes, "inventory_ignore_failed_render": &s.IgnoreFailedExports,
		"allow_none_override": &s.NoneOverrides, "allow_scalar_over_dict": &s.ScalarOverDict, "allow_scalar_over_list": &s.ScalarOverList,
		"allow_list_over_scalar": &s.ListOverScalar, "allow_dict_over_scalar": &s.DictOverScalar,
		"delimiter": &s.Delimiter, "dict_key_override_prefix": &s.OverridePrefix, "dict_key_constant_prefix": &s.ConstantPrefix,
		"escape_character": &s.Escape, "reference_sentinels": &s.ReferenceMarks, "export_sentinels": &s.QueryMarks,
		"output": &s.Output, "pretty_print": &s.PrettyPrint, "applications_postfix": &s.ApplicationsPostfix,
		// The output never has YAML aliases, and only Salt's master passes the adapter anything.
		"no_refs": new(bool), "allow_adapter_env_override": new(bool), "propagate_pillar_data_to_reclass": new(bool),
	}
}

// Read lays a file's settings over s. An unknown key is a warning, since reclass passes over it.
func (s *Settings) Read(path string, warn func(string)) error {
	data, err := bounded.ReadFile(path)
	if err != nil {
		return err
	}
	root, err := yaml.Parse(data, path, yaml.Dialect{})
	if err != nil {
		return err
	}
	return s.Apply(root, path, warn)
}

// Apply is Read for settings that are a part of the file at path, such as Salt's configuration.
func (s *Settings) Apply(root *yaml.Node, path string, warn func(string)) error {
	if !root.IsNull() && !root.IsDict() {
		return diag.Errorf(root.Pos, "the settings must be a dictionary").WithHint("write each as 'name: value'")
	}
	targets := s.byKey()
	for _, entry := range root.Entries {
		target, known := targets[entry.Name()]
		if !known {
			message := fmt.Sprintf("%s: the setting '%s' is unknown, and has no effect", entry.Key.Pos, entry.Name())
			if nearest, found := diag.Nearest(entry.Name(), slices.Sorted(maps.Keys(targets))); found {
				message += fmt.Sprintf(". Did you mean '%s'?", nearest)
			}
			warn(message)
		} else if err := assign(target, entry); err != nil {
			return diag.At(entry.Value.Pos, err)
		}
	}
	marks := slices.Concat(s.ReferenceMarks, s.QueryMarks, []string{s.Delimiter, s.OverridePrefix, s.ConstantPrefix, s.Escape})
	if len(s.ReferenceMarks) != 2 || len(s.QueryMarks) != 2 || slices.Contains(marks, "") {
		return diag.Errorf(diag.Pos{File: path}, "a delimiter, prefix or sentinel is empty").
			WithHint("sentinels are a list of two, such as ['${', '}']")
	}
	return nil
}

func assign(target any, entry yaml.Entry) error {
	node := entry.Value
	items := node.Items
	if !node.IsList() && !node.IsNull() {
		items = []*yaml.Node{node}
	}
	switch target := target.(type) {
	case *bool:
		*target = value.Truthy(node.Value)
	case *string:
		if node.IsDict() || node.IsList() {
			return diag.Errorf(node.Pos, "%s must be text", entry.Name()).
				WithHint("git and mixed storage are not supported: check the repositories out, and name the folders")
		}
		if *target = ""; value.Truthy(node.Value) {
			*target = value.Str(node.Value)
		}
	case *[]string:
		*target = nil
		for _, item := range items {
			*target = append(*target, value.Str(item.Value))
		}
	case *[]Mapping:
		for _, item := range items {
			mapping, err := parseMapping(strings.TrimSpace(value.Str(item.Value)), item.Pos)
			if err != nil {
				return err
			}
			*target = append(*target, mapping)
		}
	}
	return nil
}
