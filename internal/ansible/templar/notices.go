package templar

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/value"
)

// Notices are the warnings and deprecations that a task's templates have caused. They belong to one goroutine.
type Notices struct {
	warnings     []string
	deprecations []deprecation
}

type deprecation struct{ message, version string }

// Noting makes the scope keep its notices for a task's result. Without that they are shown at once.
func (s *Scope) Noting(notices *Notices) *Scope {
	if s.engine.Release.Has(rules.NoticesInResults) {
		s.notices = notices
	}
	return s
}

// Warn gives a warning.
func (s *Scope) Warn(message string) {
	if s.notices == nil || s.isHushed {
		s.engine.Warn(message)
	} else if !slices.Contains(s.notices.warnings, message) {
		s.notices.warnings = append(s.notices.warnings, message)
	}
}

// Deprecate says that a release of ansible-core will remove something, unless the user does not want to know.
func (s *Scope) Deprecate(message, version string) {
	isWanted := s.engine.ShowsDeprecations
	if setting, isSet, _ := s.vars.Raw("ansible_deprecation_warnings"); isSet {
		isWanted = value.Truthy(Unwrap(setting))
	}
	switch notice := (deprecation{message, version}); {
	case !isWanted:
	case s.notices == nil:
		s.engine.Warn(message)
	case !slices.Contains(s.notices.deprecations, notice):
		s.notices.deprecations = append(s.notices.deprecations, notice)
	}
}

// MoveTo adds the notices to a result, and forgets them.
func (n *Notices) MoveTo(result *value.Dict) {
	add := func(key string, notice value.Value) {
		known, _ := value.AsSlice(result.Get(key))
		if !slices.ContainsFunc(known, func(other value.Value) bool { return value.Equal(other, notice) }) {
			result.Set(key, value.NewList(append(slices.Clip(known), notice)...))
		}
	}
	for _, warning := range n.warnings {
		add("warnings", warning)
	}
	for _, d := range n.deprecations {
		const core = "ansible.builtin"
		add("deprecations", value.DictOf(
			"msg", d.message, "collection_name", core, "version", d.version, "deprecator", value.DictOf("resolved_name", core, "type", nil)))
	}
	*n = Notices{}
}
