package playbook

import (
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/yaml"
)

// MayBeSecret reports whether no_log may hold at a frame. A template counts, since only a run can tell its value.
func (l *Loader) MayBeSecret(f *Frame) bool {
	if f != nil && f.Setting("no_log") != nil {
		return mayBeTrue(f.Setting("no_log").Node)
	}
	return l.Config.Bool("DEFAULT_NO_LOG")
}

func mayBeTrue(node *yaml.Node) bool {
	isTrue, isBool := module.ToBool(node.Value)
	return isTrue || !isBool
}

// discreet keeps a mistake from quoting text that no_log covers. The mistake was found while loading node inside outer.
// Either may be nil.
func (l *Loader) discreet(outer *Frame, node *yaml.Node, err error) error {
	if err == nil {
		return nil
	}
	isSecret := l.MayBeSecret(outer)
	if own := node.Get("no_log"); !own.IsNull() {
		isSecret = mayBeTrue(own)
	}
	if pos := diag.Locate(err).Pos; isSecret || diag.IsUnderNoLog(diag.SourceLines(pos.File), pos.Line) {
		return diag.Conceal(err)
	}
	return err
}

// MistakeIn gives err the position of a task, whose line is not quoted if the task may have no_log.
func (l *Loader) MistakeIn(t *Task, err error) error {
	return l.discreet(t.Frame, nil, diag.At(t.Pos, err))
}
