package run

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

// Slice is one controller's share of the hosts. The zero Slice is all of them.
type Slice struct{ index, count uint64 }

// ParseSlice reads "I/N". Slices may be counted from 0 or from 1, so N/N is 0/N.
func ParseSlice(text string) (Slice, error) {
	left, right, _ := strings.Cut(text, "/")
	index, indexErr := strconv.ParseUint(strings.TrimSpace(left), 10, 32)
	count, countErr := strconv.ParseUint(strings.TrimSpace(right), 10, 32)
	if indexErr != nil || countErr != nil || count == 0 || index > count {
		return Slice{}, errors.New("a slice is I/N with I from 0 to N, such as 2/8")
	}
	return Slice{index % count, count}, nil
}

// holds goes by the name alone, so a host stays in its slice whatever else the inventory gains or loses.
// Controllers of different releases must agree on this.
func (s Slice) holds(host string) bool {
	if s.count == 0 {
		return true
	}
	sum := sha256.Sum256([]byte(host))
	return binary.BigEndian.Uint64(sum[:])%s.count == s.index
}

// Of returns those of the hosts that are in the slice.
func (s Slice) Of(hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(name string) bool { return !s.holds(name) })
}

func (s Slice) refuse(pos diag.Pos, what string) error {
	if s.count < 2 {
		return nil
	}
	return diag.Errorf(pos, "%s needs all hosts together, so it cannot run with --slice", what).
		WithHint("move it to a playbook of its own, and run that once without --slice")
}

// shareVars has the variables refuse what only other slices know.
func (r *Runner) shareVars() {
	if r.Slice.count > 1 && r.Vars.Share == nil {
		r.Vars.Share = &vars.Share{Holds: r.Slice.holds, Refuse: func(what string) error { return r.Slice.refuse(diag.Pos{}, what) }}
	}
}

// cut keeps a play's hosts that are in the slice.
func (r *Runner) cut(play *playbook.Play, hosts []string) (_ []string, err error) {
	r.shareVars()
	r.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		if i := slices.IndexFunc(hosts, func(name string) bool { return inv.Listed(name) == nil }); i >= 0 {
			err = r.Slice.refuse(play.Hosts.Pos, fmt.Sprintf("a play on the controller ('%s')", hosts[i]))
		}
	})
	return r.Slice.Of(hosts), err
}

// checkSliceable looks at all that a play holds before it runs. What it includes later goes through checkTask then.
func (r *Runner) checkSliceable(play *playbook.Play) error {
	if r.Slice.count < 2 {
		return nil
	}
	for _, keyword := range []string{"serial", "max_fail_percentage"} {
		if setting := play.Setting(keyword); setting != nil {
			return r.Slice.refuse(setting.Pos, "'"+keyword+"'")
		}
	}
	if r.Config.Bool("ANY_ERRORS_FATAL") {
		return r.Slice.refuse(play.Pos, "the setting any_errors_fatal")
	}
	if pattern, isPlain := play.Hosts.Value.(string); isPlain && inventory.IsLocalName(pattern) {
		if _, err := r.cut(play, []string{pattern}); err != nil {
			return err
		}
	}
	r.shareVars()
	tasks := slices.Concat(play.Handlers...)
	for _, section := range play.Sections {
		tasks = slices.AppendSeq(tasks, playbook.Tasks(section, false))
	}
	for _, task := range tasks {
		if err := r.Slice.checkTask(task); err != nil {
			return err
		}
		// No host of this slice need reach the task.
		if setting := task.Setting("register"); setting != nil {
			r.Vars.Expect(value.Str(setting.Value))
		}
		if task.Is("set_fact") {
			r.Vars.Expect(task.Args.Names()...)
		}
	}
	return nil
}

// checkTask takes a keyword that is computed as set, since another slice may compute it otherwise.
func (s Slice) checkTask(task *playbook.Task) error {
	if s.count < 2 {
		return nil
	}
	for _, keyword := range []string{"run_once", "any_errors_fatal", "throttle"} {
		if setting := task.Setting(keyword); setting != nil {
			if isOn, isPlain := module.ToBool(setting.Value); isOn || !isPlain {
				return s.refuse(setting.Pos, "'"+keyword+"'")
			}
		}
	}
	if task.Is("add_host") || task.Is("group_by") {
		return s.refuse(task.Pos, "'"+value.Str(task.Action)+"'")
	}
	if what := strings.TrimSpace(value.Str(task.Args.Get(module.RawParams))); task.Is("meta") && (what == "end_play" || what == "end_batch") {
		return s.refuse(task.Pos, "'"+what+"'")
	}
	return nil
}
